#include "store/lookup_tables.hpp"

#include <algorithm>
#include <functional>

#include <trellis/text.hpp>

#include "store/columns.hpp"
#include "store/format_1.hpp"

namespace trellis::store {
namespace {

/// These two list each table's columns once, for both directions. A third argument picks the
/// member of each item that a column lists.
void layout_columns(const auto& column, auto& layout, bool has_sources = true) {
  column("metrics", layout.metrics, &Metric::name);
  column("trajectories", layout.trajectories);
  column("ranking", layout.ranking);
  column("has_weight_history", layout.has_weight_history);
  column("is_float32", layout.is_float32);
  if (has_sources) {
    column("sources", layout.sources);
  }
}

void dataset_columns(const auto& column, auto& dataset, bool is_format_2 = true) {
  auto& schema = dataset.schema;
  column("content_hash", dataset.content_hash);
  column("task", schema.task_name);
  column("features", schema.features, &Column::name);
  column("feature_categories", schema.features, &Column::categories);
  column("targets", schema.targets, &Column::name);
  column("target_categories", schema.targets, &Column::categories);
  column("two_values", schema.two_values);
  column("inputs", schema.inputs);
  column("outputs", schema.outputs);
  column("picture_width", schema.picture_width);
  if (is_format_2) {
    column("positions", schema.positions);
    column("vocabulary", schema.vocabulary);
    column("generates_rows", dataset.sampling.generates_rows);
    column("generates_test", dataset.sampling.generates_test);
    column("groups", dataset.sampling.groups);
    column("window_stride", dataset.sampling.window_stride);
    column("window_train", dataset.sampling.window_train);
    column("window_test", dataset.sampling.window_test);
  }
}

template <class T, class Member = std::identity>
std::string text_of(const T& value, Member member = {}) {
  if constexpr (std::is_same_v<T, std::string>) {
    return value;
  } else if constexpr (std::is_arithmetic_v<T>) {
    return number_text(value);
  } else {
    std::vector<std::string> items;
    items.reserve(value.size());
    for (const auto& item : value) {
      items.push_back(text_of(std::invoke(member, item)));
    }
    return join_items(items);
  }
}

template <class T, class Member = std::identity>
void parse(std::string_view text, T& value, Member member = {}) {
  if constexpr (std::is_same_v<T, std::string>) {
    value = text;
  } else if constexpr (std::is_arithmetic_v<T>) {
    value = parse_number(text).value_or(0);
  } else {
    const auto items = split_items(text);
    value.resize(items.size());
    for (std::size_t index = 0; index < items.size(); ++index) {
      parse(items[index], std::invoke(member, value[index]));
    }
  }
}

/// Writes the group `NAMEs`, and returns its dimension.
netcdf::Dimension write_table(hid_t file, netcdf::TextWriter& text, const std::string& name,
                              const auto& rows, const auto& list_columns) {
  std::map<std::string, std::vector<std::int64_t>> integers;
  std::map<std::string, std::vector<std::string>> texts;
  const auto add = [&]<class T>(const char* column, const T& value, auto... member) {
    if constexpr (std::is_integral_v<T>) {
      integers[column].push_back(value);
    } else {
      texts[column].push_back(text_of(value, member...));
    }
  };
  for (const auto& row : rows) {
    list_columns(add, row);
  }
  const auto group = hdf5::create_group(file, name + 's');
  auto length = netcdf::make_dimension(group, name, rows.size());
  for (const auto& [column, values] : texts) {
    text.write_coded(group, column, length, values, std::identity{});
  }
  for (const auto& column : integers) {
    netcdf::write_column<std::int64_t>(group, column.first, length, netcdf::Compression::none,
                                       [&](std::size_t row) { return column.second[row]; });
  }
  return length;
}

template <class Row>
std::vector<Row> read_table(hid_t file, const std::string& name, const auto& list_columns) {
  std::vector<Row> rows(hdf5::Dataset(file, name + "s/" + name).rows());
  GroupReader<ColumnReader<std::int64_t>> integers{file, name + 's'};
  GroupReader<TextReader> texts{file, name + 's'};
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const auto fill = [&]<class T>(const char* column, T& value, auto... member) {
      if constexpr (std::is_integral_v<T>) {
        value = static_cast<T>(integers[column][row]);
      } else {
        parse(texts[column][row], value, member...);
      }
    };
    list_columns(fill, rows[row]);
  }
  return rows;
}

}  // namespace

void write_lookup_tables(hid_t file, netcdf::TextWriter& text, const Manifest& manifest) {
  write_table(file, text, "dataset", manifest.datasets,
              [](const auto& column, auto& row) { dataset_columns(column, row); });
  const auto layouts =
      write_table(file, text, "layout", manifest.layouts,
                  [](const auto& column, auto& row) { layout_columns(column, *row); });
  netcdf::Ragged<std::int64_t> epochs(file, "layouts/epochs", layouts);
  for (std::size_t row = 0; row < layouts.size; ++row) {
    netcdf::RowArrays<std::int64_t> own;
    own.add(row, manifest.layouts[row]->epochs);
    epochs.put(own);
  }
  epochs.finish();
}

Layouts read_layouts(hid_t file) {
  std::map<std::string, Attributes> metrics;
  for (const std::string& name : hdf5::members(file, "metrics")) {
    metrics[name] = hdf5::read_attributes(file, "metrics/" + name);
  }
  const Attributes axis = hdf5::read_attributes(file, "trajectories/epoch");
  RaggedReader<std::int64_t> epochs(file, "layouts/epochs");
  const bool has_sources = std::ranges::count(hdf5::members(file, "layouts"), "sources") > 0;
  Layouts layouts;
  for (RecordLayout& layout : read_table<RecordLayout>(
           file, "layout",
           [&](const auto& column, auto& row) { layout_columns(column, row, has_sources); })) {
    epochs.read(layouts.size(), layout.epochs);
    layout.unit = axis.contains("unit") ? axis.at("unit") : layout.unit;
    for (Metric& metric : layout.metrics) {
      Attributes& stored = metrics[metric.name];
      metric.better = stored["better"] == "higher" ? Better::higher : Better::lower;
      if (!stored.contains("role")) {
        metric = format_1::with_roles(metric);
      } else {
        metric.quantity = stored["quantity"];
        metric.role =
            static_cast<Metric::Role>(place_of_word(file, metric_role_names, stored["role"]));
      }
      if (stored.contains("split")) {
        metric.split = splits[place_of_word(file, split_names, stored["split"])];
      }
      metric.has_trajectory = std::ranges::count(layout.trajectories, metric.name) > 0;
    }
    layouts.push_back(std::make_shared<const RecordLayout>(std::move(layout)));
  }
  return layouts;
}

std::vector<StoredDataset> read_datasets(hid_t file, bool is_format_2) {
  return read_table<StoredDataset>(file, "dataset", [&](const auto& column, auto& row) {
    dataset_columns(column, row, is_format_2);
    row.schema.task =
        static_cast<Task>(std::ranges::find(task_names, row.schema.task_name) - task_names.begin());
  });
}

}  // namespace trellis::store
