#include "store/lookup_tables.hpp"

#include <array>
#include <functional>

#include "store/columns.hpp"

namespace trellis::store {
namespace {

constexpr std::array<std::string_view, 4> task_names{"regression", "classification", "patterns",
                                                     "tour"};

template <class Row>
class SmallTableWriter {
 public:
  SmallTableWriter(hid_t file, netcdf::TextWriter& text, const std::string& dimension,
                   const std::vector<Row>& rows)
      : group(hdf5::create_group(file, dimension + "s")),
        length(netcdf::make_dimension(group, dimension, rows.size())),
        text_(&text),
        rows_(&rows) {}

  void texts(const std::string& name, const auto& text_of) {
    std::vector<std::string> values;
    for (const Row& row : *rows_) {
      values.emplace_back(text_of(row));
    }
    text_->write_coded(group, name, length, values, std::identity{});
  }
  void integers(const std::string& name, const auto& number_of) {
    netcdf::write_column<std::int64_t>(group, name, length, netcdf::Packing::plain,
                                       [&](std::size_t row) { return number_of((*rows_)[row]); });
  }

  hdf5::Handle group;
  netcdf::Dimension length;

 private:
  netcdf::TextWriter* text_;
  const std::vector<Row>* rows_;
};

std::string list_of(const auto& values, const auto& text_of) {
  std::vector<std::string> items;
  items.reserve(values.size());
  for (const auto& value : values) {
    items.push_back(std::invoke(text_of, value));
  }
  return join_items(items);
}

std::string categories_of(const std::vector<Column>& columns) {
  return list_of(columns, [](const Column& column) { return join_items(column.categories); });
}

std::vector<Column> parse_columns(std::string_view names, std::string_view categories) {
  const auto lists = split_items(categories);
  std::vector<Column> columns;
  for (const std::string& name : split_items(names)) {
    const std::string& list = lists.at(columns.size());
    columns.push_back({name, list.empty() ? std::vector<std::string>{} : split_items(list)});
  }
  return columns;
}

}  // namespace

void write_layouts(hid_t file, netcdf::TextWriter& text, const Layouts& layouts) {
  SmallTableWriter table(file, text, "layout", layouts);
  table.texts("metrics", [](const auto& it) { return list_of(it->metrics, &Metric::name); });
  table.texts("trajectories", [](const auto& it) { return join_items(it->trajectories); });
  table.texts("ranking", [](const auto& it) { return it->ranking; });
  table.integers("has_weight_history", [](const auto& it) { return it->has_weight_history; });
  table.integers("is_float32", [](const auto& it) { return it->is_float32; });
  netcdf::Ragged<std::int64_t> epochs(table.group, "epochs", table.length);
  for (const auto& layout : layouts) {
    epochs.push(std::span(layout->epochs));
  }
  epochs.finish();
}

Layouts read_layouts(hid_t file) {
  TextReader metrics(file, "layouts/metrics");
  TextReader trajectories(file, "layouts/trajectories");
  TextReader ranking(file, "layouts/ranking");
  Reader<std::int64_t> has_weight_history(file, "layouts/has_weight_history");
  Reader<std::int64_t> is_float32(file, "layouts/is_float32");
  RaggedReader<std::int64_t> epochs(file, "layouts/epochs");
  std::map<std::string, Better> directions;
  for (const std::string& name : hdf5::members(file, "metrics")) {
    auto attributes = hdf5::read_attributes(hdf5::Table(file, "metrics/" + name).id());
    directions[name] = attributes["better"] == "higher" ? Better::higher : Better::lower;
  }

  Layouts layouts;
  for (std::size_t row = 0; row < metrics.rows(); ++row) {
    RecordLayout layout{.trajectories = split_items(trajectories[row]),
                        .ranking = std::string(ranking[row]),
                        .has_weight_history = has_weight_history[row] != 0,
                        .is_float32 = is_float32[row] != 0};
    epochs.read(row, layout.epochs);
    for (const std::string& name : split_items(metrics[row])) {
      const bool has_trajectory = std::ranges::count(layout.trajectories, name) > 0;
      layout.metrics.push_back({name, directions[name], has_trajectory});
    }
    layouts.push_back(std::make_shared<const RecordLayout>(std::move(layout)));
  }
  return layouts;
}

void write_datasets(hid_t file, netcdf::TextWriter& text,
                    const std::vector<StoredDataset>& datasets) {
  using Row = const StoredDataset&;
  SmallTableWriter table(file, text, "dataset", datasets);
  table.texts("content_hash", [](Row it) { return it.content_hash; });
  table.texts("task", [](Row it) { return task_names[static_cast<std::size_t>(it.schema.task)]; });
  table.texts("features", [](Row it) { return list_of(it.schema.features, &Column::name); });
  table.texts("feature_categories", [](Row it) { return categories_of(it.schema.features); });
  table.texts("targets", [](Row it) { return list_of(it.schema.targets, &Column::name); });
  table.texts("target_categories", [](Row it) { return categories_of(it.schema.targets); });
  table.texts("two_values", [](Row it) { return list_of(it.schema.two_values, number_text); });
  table.integers("inputs", [](Row it) { return it.schema.inputs; });
  table.integers("outputs", [](Row it) { return it.schema.outputs; });
  table.integers("picture_width", [](Row it) { return it.schema.picture_width; });
}

std::vector<StoredDataset> read_datasets(hid_t file) {
  const auto texts = [&](const std::string& name) { return TextReader(file, "datasets/" + name); };
  const auto counts = [&](const std::string& name) {
    return Reader<std::uint64_t>(file, "datasets/" + name);
  };
  auto content_hash = texts("content_hash");
  auto task = texts("task");
  auto features = texts("features");
  auto feature_categories = texts("feature_categories");
  auto targets = texts("targets");
  auto target_categories = texts("target_categories");
  auto two_values = texts("two_values");
  auto inputs = counts("inputs");
  auto outputs = counts("outputs");
  auto picture_width = counts("picture_width");

  std::vector<StoredDataset> datasets;
  for (std::size_t row = 0; row < task.rows(); ++row) {
    Schema schema{.task = static_cast<Task>(place_of_word(task_names, task[row])),
                  .features = parse_columns(features[row], feature_categories[row]),
                  .targets = parse_columns(targets[row], target_categories[row]),
                  .inputs = inputs[row],
                  .outputs = outputs[row],
                  .picture_width = picture_width[row]};
    for (const std::string& value : split_items(two_values[row])) {
      schema.two_values.push_back(parse_number(value).value());
    }
    datasets.push_back({std::string(content_hash[row]), std::move(schema)});
  }
  return datasets;
}

}  // namespace trellis::store
