#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include <trellis/dataset.hpp>
#include <trellis/large_arrays.hpp>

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

void append_cells(std::vector<double>& cells, std::span<const double> row) {
  if (row.size() > 2) {
    cells.insert(cells.end(), row.begin(), row.end());
    return;
  }
  for (const double cell : row) {  // a call to copy them would take longer
    cells.push_back(cell);
  }
}

bool are_numeric(const std::vector<Column>& columns) {
  return std::ranges::all_of(columns, [](const Column& each) { return each.categories.empty(); });
}

/// Whether each is the index of a category of `column`.
bool are_indices(std::span<const double> cells, const Column& column) {
  const auto largest = largest_whole_number(cells);
  return largest && *largest < column.categories.size();
}

void check_cells(const Rows& rows, bool of_features, const std::vector<Column>& columns,
                 bool may_miss, bool is_known_finite, const Settings& settings,
                 std::size_t positions = 1) {
  const std::vector<double>& cells = of_features ? rows.features : rows.targets;
  const bool is_shared = of_features && rows.shared_features;
  if (cells.size() != rows.count * positions * columns.size() && !is_shared) {
    throw settings.error("type",
                         "every row must have " + counted(positions * columns.size(), "number"));
  }
  if (are_numeric(columns) ? is_known_finite || (!is_shared && are_all_finite(cells))
                           : !is_shared && columns.size() == 1 && are_indices(cells, columns[0])) {
    return;
  }
  std::vector<double> room(columns.size());
  for (std::size_t row = 0; row < rows.count * positions; ++row) {
    const double* cell =
        of_features ? rows.features_of(row, room) : cells.data() + row * room.size();
    for (const Column& column : columns) {
      const double value = *cell++;
      const bool is_valid = column.categories.empty() ? std::isfinite(value)
                                                      : value >= 0 && value < column.width() &&
                                                            value == std::floor(value);
      if (!is_valid && !(may_miss && std::isnan(value))) {
        throw settings.error(
            "type",
            fmt::format("row {} has {} = {}, which is not {}", row / positions + 1, column.name,
                        value, column.categories.empty() ? "finite" : "the index of a category"));
      }
    }
  }
}

/// Calls `visit` with the inputs, or the targets, of one or more rows at a time, for as long as
/// that returns true.
bool all_rows(const Dataset& data, bool of_inputs, auto visit) {
  constexpr std::size_t piece = 4096;
  const Schema& schema = data.schema;
  std::vector<double> room(schema.features.size());
  std::vector<double> encoded(schema.inputs);
  const bool is_numeric = are_numeric(schema.features);
  const auto inputs_of = [&](const Rows& rows, std::size_t row) -> std::span<const double> {
    if (rows.bytes) {
      const std::uint8_t* first = rows.bytes.get() + row * encoded.size();
      std::transform(first, first + encoded.size(), encoded.begin(),
                     [](std::uint8_t byte) { return byte / 255.0; });
    } else if (is_numeric) {
      return {rows.features_of(row, room), room.size()};
    } else {
      encode_row(schema.features, rows.features_of(row, room), encoded.data());
    }
    return encoded;
  };
  for (const Rows* rows : {&data.rows, &data.test}) {
    const bool are_together = !of_inputs || (is_numeric && !rows->bytes && !rows->shared_features);
    const std::span cells = of_inputs ? rows->features : rows->targets;
    for (std::size_t first = 0; are_together && first < cells.size(); first += piece) {
      if (!visit(cells.subspan(first, std::min(piece, cells.size() - first)))) {
        return false;
      }
    }
    for (std::size_t row = 0; !are_together && row < rows->count; ++row) {
      if (!visit(inputs_of(*rows, row))) {
        return false;
      }
    }
  }
  return true;
}

std::vector<double> first_target_values(const Dataset& data) {
  std::vector<double> seen;
  all_rows(data, data.targets_are_inputs, [&](std::span<const double> values) {
    if (!seen.empty() && are_all_among(values, seen.front(), seen.back())) {
      return true;
    }
    return std::ranges::all_of(values, [&](double value) {
      if (!std::isnan(value) && std::ranges::count(seen, value) == 0) {
        seen.push_back(value);
      }
      return seen.size() < 3;
    });
  });
  std::ranges::sort(seen);
  return seen;
}

/// Most data that holds no tokens shows it in its first rows.
std::size_t count_vocabulary(const Dataset& data) {
  std::uint64_t largest = 0;
  const bool are_tokens = all_rows(data, true, [&](std::span<const double> values) {
    const auto own = largest_whole_number(values);
    largest = std::max(largest, own.value_or(0));
    return own.has_value();
  });
  return are_tokens ? largest + 1 : 0;
}

Parameter split_order_parameter() {
  Parameter split = Choice{"split",
                           {"random", "time"},
                           "With `time`, which `history` implies, the rows are in time order and "
                           "every split and fold looks only forward; by default `random`"};
  split.fallback.reset();
  return split.in_id_if_changed();
}

}  // namespace

void Rows::reserve(std::size_t rows, std::size_t row_features, std::size_t row_targets) {
  reserve_large(features, rows * row_features);
  reserve_large(targets, rows * row_targets);
}

void Rows::add(std::span<const double> row_features, std::span<const double> row_targets) {
  append_cells(features, row_features);
  append_cells(targets, row_targets);
  ++count;
  if (after_add) {
    after_add();
  }
}

Parameter scale_parameter(std::string fallback) {
  Parameter scale =
      Choice{"scale",
             {"none", "standard", "minmax"},
             "Scaling of numeric features and regression targets, fitted on the "
             "training rows: to mean 0 and standard deviation 1, or to the range 0 to 1"};
  scale.fallback = std::move(fallback);
  return scale;
}

const Parameters& split_parameters() {
  static const Parameters parameters{
      Real{"validation", no_default,
           "Fraction of the rows held out for validation; by default 0.15 for data from files, "
           "otherwise 0",
           below_one},
      Real{"test", no_default,
           "Fraction of the rows held out for testing; the default is that of `validation`, but 0 "
           "with folds or a "
           "separate test set",
           below_one},
      Integer{"folds",
              no_default,
              "Cross-validation: each fold is the test set of one run",
              {.low = 2}},
      Integer{"fold", no_default, "The fold that is the test set; all in turn by default",
              at_least_one}
          .as(Role::replicate),
      Integer{"cv",
              no_default,
              "Cross-validation that chooses: the test rows are the same for every seed, and each "
              "fold of the others is the validation set of one run",
              {.low = 2}},
      Integer{"cv_fold", no_default, "The fold that is the validation set; all in turn by default",
              at_least_one}
          .as(Role::replicate),
      split_order_parameter(),
      Integer{"history", no_default,
              "Forecasting: a sample's inputs are this many earlier rows, as [time, column]",
              at_least_one},
      Integer{"horizon", no_default,
              "With `history`, how many rows the target lies after the last input; by default 1",
              at_least_one},
      scale_parameter("none"),
      Integer{"seed", no_default, "Fixes the data and its split; by default the run's seed",
              non_negative},
      Integer{"train_size", no_default, "The number of training rows to use; by default all",
              at_least_one},
      Real{"label_noise", 0, "Fraction of the training rows that get a wrong class", zero_to_one},
      Flag{"stream", false,
           "Every training step takes fresh samples, and the fixed rows only measure. It needs "
           "generated data, `train.steps` and `train.batch`"}
          .in_id_if_changed()};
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
  double point = 0;
  grid_points(low, high, index, count, {&point, 1});
  return point;
}

void encode_row(std::span<const Column> columns, const double* cells, double* inputs) {
  for (const Column& column : columns) {
    const double cell = *cells++;
    if (column.categories.empty() || std::isnan(cell)) {
      std::fill_n(inputs, column.width(), cell);
    } else {
      std::fill_n(inputs, column.width(), 0.0);
      if (cell != no_category) {
        inputs[static_cast<std::size_t>(cell)] = 1;
      }
    }
    inputs += column.width();
  }
}

void complete_columns(Dataset& data, const Settings& settings) {
  if (data.rows.count == 0) {
    throw settings.error("type", "the dataset has no rows");
  }
  Schema& schema = data.schema;
  name_columns(schema.features, data.rows.features.size() / data.rows.count, "x");
  if (data.targets_are_inputs) {
    schema.targets = schema.features;
  }
  name_columns(schema.targets, data.rows.targets.size() / data.rows.count, "y");
  const bool has_classes = !data.targets_are_inputs && schema.targets.size() == 1 &&
                           !schema.targets[0].categories.empty();
  schema.has_class_indices |= schema.positions > 1;
  if (schema.has_class_indices && !(has_classes && data.overlapping_rows)) {
    throw settings.error("type",
                         "a dataset with a class at every position needs one target with "
                         "categories, and `overlapping_rows`");
  }
  schema.inputs = encoded_width(schema.features);
  schema.outputs = schema.positions * encoded_width(schema.targets);
  check_dataset_size(settings, "type", data.rows.count + data.test.count,
                     schema.inputs + schema.target_width());
  if (has_classes) {
    schema.task = Task::classification;
  }
}

void complete(Dataset& data, const Settings& settings, bool is_known_finite) {
  complete_columns(data, settings);
  Schema& schema = data.schema;
  for (const Rows* rows : {&data.rows, &data.test}) {
    if (!rows->bytes) {
      check_cells(*rows, true, schema.features, data.fills_missing, is_known_finite, settings);
    }
    if (!data.targets_are_inputs) {
      check_cells(*rows, false, schema.targets, false, is_known_finite, settings, schema.positions);
    }
  }

  if (schema.vocabulary == 0) {
    schema.vocabulary = count_vocabulary(data);
  }
  if (schema.task < Task::custom) {
    schema.task_name = task_names[static_cast<std::size_t>(schema.task)];
  }
  if (schema.task == Task::regression) {
    schema.target_values = first_target_values(data);
    if (schema.outputs == 1 && !data.targets_are_inputs && schema.two_values.empty() &&
        schema.target_values.size() == 2) {
      schema.two_values = schema.target_values;
    }
  }
  data.defaults.emplace("train.loss",
                        schema.task == Task::classification ? "cross_entropy" : "mse");
}

}  // namespace trellis
