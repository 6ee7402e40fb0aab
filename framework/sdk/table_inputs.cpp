// A table of new rows, read as the inputs of a trained network.
#include <algorithm>
#include <numeric>

#include <fmt/format.h>

#include <trellis/dataset.hpp>
#include <trellis/table.hpp>

namespace trellis {
namespace {

/// Whether the name is ours, as x2 and column2 are, and not from the user's header.
bool has_invented_name(const Column& column) {
  const std::string stem = column.name.substr(0, column.name.find_last_not_of("0123456789") + 1);
  return stem == "x" || stem == "column";
}

ColumnList match_features(const Table& table, const Settings& settings, const Schema& schema) {
  ColumnList named;
  const Column* absent = nullptr;
  for (const Column& feature : schema.features) {
    if (const auto found = table.find(feature.name)) {
      named.push_back(*found);
    } else if (absent == nullptr) {
      absent = &feature;
    }
  }
  ColumnList columns = table.data_columns();
  if (!table.has_header()) {
    columns.resize(table.columns().size());
    std::iota(columns.begin(), columns.end(), 0);
  }
  const std::size_t features = schema.features.size();
  // Without a header, a table of just the features has them in order, wherever they once stood.
  if (absent == nullptr && (table.has_header() || columns.size() > features)) {
    return named;
  }
  if (table.has_header() &&
      (!named.empty() || !std::ranges::all_of(schema.features, has_invented_name))) {
    throw table.file().error(fmt::format("there is no column {}", shown(absent->name)));
  }
  const bool ends_with_targets = columns.size() == features + schema.targets.size() &&
                                 !settings.has("target") && !settings.has("features");
  if (columns.size() != features && !ends_with_targets) {
    throw table.file().error(
        fmt::format("it has {} columns and the network has {} features; give just those, in "
                    "order, or name them in a header",
                    columns.size(), features));
  }
  columns.resize(features);
  return columns;
}

}  // namespace

std::vector<double> read_table_inputs(const Settings& settings, const Schema& schema,
                                      const std::string& path) {
  TableFormat format = TableFormat::for_new_file(settings);
  format.verbatim = [&](const Table& table) {
    ColumnList columns = match_features(table, settings, schema);
    auto feature = schema.features.begin();
    std::erase_if(columns, [&](std::size_t) { return feature++->categories.empty(); });
    return columns;
  };
  const Table table({path}, format);
  const ColumnList columns = match_features(table, settings, schema);
  std::vector<double> cells = table.copy(columns);
  for (std::size_t index = 0; index < columns.size(); ++index) {
    const auto& categories = schema.features[index].categories;
    if (categories.empty()) {
      table.require_numbers(columns[index]);
      continue;
    }
    const std::vector<double> codes = table.category_codes(columns[index], categories);
    for (std::size_t row = 0; row < table.rows(); ++row) {
      const double code = table.category(row, columns[index], codes);
      if (code < 0) {
        const std::string value = table.written(row, columns[index]);
        throw table.error(
            row, columns[index],
            fmt::format("{} is not one of the {} categories seen in training{}", shown(value),
                        categories.size(), did_you_mean(value, categories)));
      }
      cells[row * columns.size() + index] = code;
    }
  }
  if (!settings.is("missing", "mean")) {
    table.require_complete(columns, "; only a network trained with `missing = mean` fills them");
  }
  std::vector<double> inputs(table.rows() * schema.inputs);
  for (std::size_t row = 0; row < table.rows(); ++row) {
    encode_row(schema.features, cells.data() + row * columns.size(), &inputs[row * schema.inputs]);
  }
  return inputs;
}

}  // namespace trellis
