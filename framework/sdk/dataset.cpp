#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <trellis/dataset.hpp>

namespace trellis {
namespace {

constexpr double most_dataset_numbers = 1e9;

void name_columns(std::vector<Column>& columns, std::size_t count, const std::string& letter) {
  if (columns.empty()) {
    for (std::size_t index = 1; index <= count; ++index) {
      columns.push_back({count == 1 ? letter : letter + std::to_string(index)});
    }
  }
}

std::size_t encoded_width(const std::vector<Column>& columns) {
  std::size_t width = 0;
  for (const Column& column : columns) {
    width += column.width();
  }
  return width;
}

void check_cells(const Rows& rows, bool of_features, const std::vector<Column>& columns,
                 bool may_miss, const Settings& settings) {
  const std::vector<double>& cells = of_features ? rows.features : rows.targets;
  if (cells.size() != rows.count * columns.size() && !(of_features && rows.shared_features)) {
    throw settings.error("type", fmt::format("every row must have {} numbers", columns.size()));
  }
  std::vector<double> room(columns.size());
  for (std::size_t row = 0; row < rows.count; ++row) {
    const double* cell =
        of_features ? rows.features_of(row, room) : cells.data() + row * room.size();
    for (const Column& column : columns) {
      const double value = *cell++;
      const bool is_valid = column.categories.empty() ? std::isfinite(value)
                                                      : value >= 0 && value < column.width() &&
                                                            value == std::floor(value);
      if (!is_valid && !(may_miss && std::isnan(value))) {
        throw settings.error(
            "type", fmt::format("row {} has {} = {}, which is not {}", row + 1, column.name, value,
                                column.categories.empty() ? "finite" : "the index of a category"));
      }
    }
  }
}

std::vector<double> first_target_values(const Dataset& data) {
  std::vector<double> seen;
  for (const Rows* rows : {&data.rows, &data.test}) {
    for (std::size_t at = 0; at < rows->targets.size() && seen.size() < 3; ++at) {
      if (std::ranges::find(seen, rows->targets[at]) == seen.end()) {
        seen.push_back(rows->targets[at]);
      }
    }
  }
  std::ranges::sort(seen);
  return seen;
}

}  // namespace

void Rows::reserve(std::size_t rows, std::size_t row_features, std::size_t row_targets) {
  features.reserve(rows * row_features);
  targets.reserve(rows * row_targets);
}

void Rows::add(std::span<const double> row_features, std::span<const double> row_targets) {
  features.insert(features.end(), row_features.begin(), row_features.end());
  targets.insert(targets.end(), row_targets.begin(), row_targets.end());
  ++count;
}

Parameter scale_parameter(std::string fallback) {
  Parameter scale = Choice{"scale",
                           {"none", "standard", "minmax"},
                           "Scaling of numeric features and regression targets, fitted on the "
                           "training rows: to mean 0 and deviation 1, or to 0 ... 1"};
  scale.fallback = std::move(fallback);
  return scale;
}

const Parameters& split_parameters() {
  static const Parameters parameters{
      Real{"validation", no_default,
           "Share of the rows held out for validation: 0.15 for samples from files, else 0",
           below_one},
      Real{"test", no_default,
           "Share of the rows held out for testing: as `validation`, but 0 with folds or a "
           "separate test set",
           below_one},
      Integer{"folds",
              no_default,
              "Cross-validation: each fold is the test set of one run",
              {.low = 2}},
      Integer{"fold", no_default, "The fold that is the test set; all in turn by default",
              at_least_one}
          .as(Role::replicate),
      scale_parameter("none"),
      Integer{"seed", no_default, "Fixes the data and its split; by default the run's seed",
              non_negative},
      Integer{"train_size", no_default, "Train on only so many of the training rows", at_least_one},
      Real{"label_noise", 0, "Share of the training rows that get a wrong class", zero_to_one}};
  return parameters;
}

void check_dataset_size(const Settings& settings, std::string_view name, double rows,
                        double columns) {
  if (rows * columns > most_dataset_numbers) {
    throw settings.error(name, fmt::format("{} rows of {} numbers are more than the {:.0f} numbers "
                                           "that a dataset may hold",
                                           rows, columns, most_dataset_numbers));
  }
}

double grid_point(double low, double high, std::size_t index, std::size_t count) {
  if (count == 1) {
    return low;
  }
  return index + 1 == count ? high : index * ((high - low) / (count - 1)) + low;
}

void encode_row(std::span<const Column> columns, const double* cells, double* inputs) {
  for (const Column& column : columns) {
    const double cell = *cells++;
    if (column.categories.empty() || std::isnan(cell)) {
      std::fill_n(inputs, column.width(), cell);
    } else {
      std::fill_n(inputs, column.width(), 0.0);
      inputs[static_cast<std::size_t>(cell)] = 1;
    }
    inputs += column.width();
  }
}

void complete(Dataset& data, const Settings& settings) {
  if (data.rows.count == 0) {
    throw settings.error("type", "the dataset has no rows");
  }
  Schema& schema = data.schema;
  name_columns(schema.features, data.rows.features.size() / data.rows.count, "x");
  name_columns(schema.targets, data.rows.targets.size() / data.rows.count, "y");
  schema.inputs = encoded_width(schema.features);
  schema.outputs = encoded_width(schema.targets);
  check_dataset_size(settings, "type", data.rows.count + data.test.count,
                     schema.inputs + schema.outputs);
  for (const Rows* rows : {&data.rows, &data.test}) {
    if (!rows->bytes) {
      check_cells(*rows, true, schema.features, data.fills_missing, settings);
    }
    check_cells(*rows, false, schema.targets, false, settings);
  }

  if (schema.targets.size() == 1 && !schema.targets[0].categories.empty()) {
    schema.task = Task::classification;
  }
  if (schema.task < Task::custom) {
    schema.task_name = task_names[static_cast<std::size_t>(schema.task)];
  }
  if (schema.task == Task::regression) {
    schema.target_values = first_target_values(data);
    if (schema.outputs == 1 && schema.two_values.empty() && schema.target_values.size() == 2) {
      schema.two_values = schema.target_values;
    }
  }
  data.defaults.emplace("train.loss",
                        schema.task == Task::classification ? "cross_entropy" : "mse");
}

}  // namespace trellis
