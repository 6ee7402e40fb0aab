#include "data/prepare.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <mutex>

#include <fmt/format.h>

#include "data/history.hpp"
#include "data/stratify.hpp"

namespace trellis {
namespace {

std::vector<double> fit_fill(EncodedRows& encoded, RowNumbers rows) {
  std::vector<double> mean(encoded.width());
  std::vector<double> count(encoded.width());
  for (const std::uint32_t row : rows) {
    const double* values = encoded.row(row);
    for (std::size_t index = 0; index < mean.size(); ++index) {
      if (!std::isnan(values[index])) {
        // A running mean, so that a constant column is filled with exactly its value.
        mean[index] += (values[index] - mean[index]) / ++count[index];
      }
    }
  }
  std::size_t index = 0;
  for (const Column& column : encoded.columns()) {
    if (count[index] == 0) {
      throw InputError("dataset.missing",
                       fmt::format("column '{}' has no value in the training rows", column.name));
    }
    index += column.width();
  }
  return mean;
}

/// Whether more than rounding separates them, as it does not 0.3 and 0.1 + 0.2. The bound covers a
/// spreadsheet's 15 digits. Whole numbers are exact, however large.
bool are_distinct(double low, double high) {
  constexpr double rounding = 64 * std::numeric_limits<double>::epsilon();
  const bool are_whole = low == std::floor(low) && high == std::floor(high);
  return high - low > (are_whole ? 0 : rounding * std::max(std::abs(low), std::abs(high)));
}

/// Calls `visit` with arrays of filled rows, in order. Where they lie in memory as they are, it
/// gets eight at a time, so that a column's sums stay in registers.
void for_each_band(EncodedRows& encoded, RowNumbers rows, const std::vector<double>& fill,
                   auto visit) {
  constexpr std::size_t ahead = 48;
  constexpr std::size_t line = buffer_alignment / sizeof(double);
  std::array<const double*, 8> band{};
  for (; encoded.is_plain() && fill.empty() && rows.size() >= band.size();
       rows = rows.subspan(band.size())) {
    std::ranges::transform(rows.first(band.size()), band.begin(),
                           [&](std::uint32_t row) { return encoded.plain_row(row); });
    // The CPU does not foresee rows that are read side by side, with gaps between them.
    if (rows.size() >= ahead + band.size() && encoded.width() > 1) {
      for (const std::uint32_t row : rows.subspan(ahead, band.size())) {
        for (std::size_t index = 0; index < encoded.width(); index += line) {
          __builtin_prefetch(encoded.plain_row(row) + index);
        }
        __builtin_prefetch(encoded.plain_row(row) + encoded.width() - 1);
      }
    }
    visit(band);
  }
  for (const std::uint32_t row : rows) {
    visit(std::array{encoded.row(row, fill)});
  }
}

Scaling fit_scaling(EncodedRows& encoded, RowNumbers rows, const std::vector<double>& fill,
                    Scale scale) {
  const std::size_t width = encoded.width();
  std::vector<double> low(width, std::numeric_limits<double>::infinity());
  std::vector<double> high(width, -std::numeric_limits<double>::infinity());
  std::vector<double> mean(width);
  std::vector<double> squares(width);
  for_each_band(encoded, rows, fill, [&](const auto& band) {
    _Pragma("GCC ivdep") for (std::size_t index = 0; index < width; ++index) {
      double least = low[index];
      double most = high[index];
      double sum = mean[index];
      _Pragma("GCC unroll 8") for (const double* values : band) {
        const double value = values[index];
        least = std::min(least, value);
        most = std::max(most, value);
        sum += value;
      }
      low[index] = least;
      high[index] = most;
      mean[index] = sum;
    }
  });
  if (scale == Scale::standard) {
    std::ranges::for_each(mean, [&](double& sum) { sum /= rows.size(); });
    for_each_band(encoded, rows, fill, [&](const auto& band) {
      _Pragma("GCC ivdep") for (std::size_t index = 0; index < width; ++index) {
        double sum = squares[index];
        _Pragma("GCC unroll 8") for (const double* values : band) {
          sum += (values[index] - mean[index]) * (values[index] - mean[index]);
        }
        squares[index] = sum;
      }
    });
  }

  Scaling scaling{std::vector<double>(width, 0), std::vector<double>(width, 1)};
  std::size_t index = 0;
  for (const Column& column : encoded.columns()) {
    if (column.categories.empty()) {
      scaling.offset[index] = low[index];
      const bool varies = are_distinct(low[index], high[index]);
      if (varies && scale == Scale::standard) {
        scaling.offset[index] = mean[index];
        scaling.scale[index] = std::sqrt(squares[index] / rows.size());
      } else if (varies) {
        scaling.scale[index] = high[index] - low[index];
      }
      if (!std::isnormal(scaling.scale[index])) {
        throw InputError("dataset.scale",
                         fmt::format("column '{}', from {} to {}, is too extreme to scale",
                                     column.name, low[index], high[index]));
      }
    }
    index += column.width();
  }
  return scaling;
}

/// The targets of all rows, a share of the training rows having another class than their own.
std::vector<double> noisy_targets(const Dataset& data, RowNumbers rows, double share,
                                  std::uint64_t seed) {
  std::vector<double> targets = data.rows.targets;
  const std::size_t classes = count_classes(data.schema);
  std::vector<std::uint32_t> order(rows.size());
  Random random(seed, Stream::split, 1);
  random.permute(order);
  order.resize(std::llround(share * rows.size()));
  for (const std::uint32_t index : order) {
    const std::uint32_t row = rows[index];
    const std::size_t label = (class_of(data, row) + 1 + random.below(classes - 1)) % classes;
    targets[row] = data.schema.two_values.empty() ? label : data.schema.two_values[label];
  }
  return targets;
}

/// Targets of 0 and 1, or of -1 and 1, are labels that a squashed output aims at.
bool has_scalable_targets(const Schema& schema) {
  const auto& two = schema.two_values;
  const bool are_labels = !two.empty() && two[1] == 1 && (two[0] == 0 || two[0] == -1);
  return schema.task == Task::regression && !are_labels;
}

std::vector<double> repeated(const std::vector<double>& values, std::size_t times) {
  std::vector<double> all;
  for (std::size_t time = 0; time < times; ++time) {
    all.insert(all.end(), values.begin(), values.end());
  }
  return all;
}

/// In a series, each row counts once, and a column is treated alike at every step of a sample.
template <class T>
void fit_inputs(EncodedRows& inputs, RowNumbers rows, const Dataset& data, const SplitRule& rule,
                Data<T>& result) {
  const std::size_t steps = std::max<std::size_t>(rule.history, 1);
  const auto covered =
      rule.history > 0 ? rows_in_windows(rows, rule) : std::vector<std::uint32_t>{};
  rows = rule.history > 0 ? covered : rows;
  const std::optional<InputScaling>& kept = rule.kept_scaling;
  if (kept && !kept->fill.empty()) {
    result.input_fill = kept->fill;
  } else if (data.fills_missing) {
    result.input_fill = repeated(fit_fill(inputs, rows), steps);
  }
  if (kept && !rule.holds_tokens) {
    result.input_scaling = {kept->offset, kept->scale};
  } else if (rule.scale != Scale::none && !rule.holds_tokens) {
    const Scaling scaling = fit_scaling(inputs, rows, result.input_fill, rule.scale);
    result.input_scaling = {repeated(scaling.offset, steps), repeated(scaling.scale, steps)};
  }
}

/// For `Data::copy_inputs`.
template <class T>
auto copier_of_shared_inputs() {
  return [done = std::make_shared<std::array<std::once_flag, 3>>()](const Data<T>& data,
                                                                    std::size_t split) {
    std::call_once((*done)[split], [&] {
      const SharedInputs& shared = data.shared_inputs[split];
      const std::vector<Column> columns(shared.row_size);
      data.samples[split].inputs =
          EncodedRows(columns, shared.table->data())
              .gather<T>(shared.first_rows, data.input_fill, data.input_scaling, shared.steps);
    });
  };
}

}  // namespace

template <class T>
Data<T> prepare_data(const Dataset& data, const SplitRule& rule, std::uint64_t seed,
                     EncodedTables* tables) {
  const Schema& schema = data.schema;
  RowPartition split = partition(data, rule, seed);
  const std::vector<double> noisy = rule.label_noise > 0
                                        ? noisy_targets(data, split.rows[0], rule.label_noise, seed)
                                        : std::vector<double>{};
  const std::vector<Column> indices(schema.positions);  // as plain numbers, not one-hot
  const std::size_t steps = std::max<std::size_t>(rule.history, 1);
  Data<T> result{.holds_tokens = rule.holds_tokens};
  for (std::size_t index = 0; index < splits.size(); ++index) {
    std::vector<std::uint32_t>& rows = split.rows[index];
    const bool trains = splits[index] == Split::train;
    const Rows& from = split.source(data, splits[index]);
    const auto table = tables != nullptr ? tables->of(data, from) : nullptr;
    EncodedRows inputs = table ? EncodedRows(schema.features, table->data(), true)
                               : EncodedRows(schema.features, from);
    EncodedRows targets =
        data.targets_are_inputs
            ? inputs
            : EncodedRows(schema.has_class_indices ? indices : schema.targets,
                          trains && !noisy.empty() ? noisy.data() : from.targets.data());
    if (trains) {
      fit_inputs(inputs, rows, data, rule, result);
    }
    const auto target_fill = data.targets_are_inputs ? result.input_fill : std::vector<double>{};
    if (trains && rule.scale != Scale::none && has_scalable_targets(schema)) {
      result.target_scaling = fit_scaling(targets, rows, target_fill, rule.scale);
    }
    Samples<T>& samples = result.samples[index];
    samples.rows = rows.size();
    samples.targets = targets.gather<T>(rows, target_fill, result.target_scaling);
    if (rule.history > 0) {
      result.last_value_scores.push_back(last_value_score(data, from, rows, rule));
      std::ranges::transform(rows, rows.begin(), [&](auto row) { return window_start(row, rule); });
    }
    if (table) {
      result.shared_inputs[index] = {table, inputs.width(), steps, std::move(rows)};
    } else {
      samples.inputs = inputs.gather<T>(rows, result.input_fill, result.input_scaling, steps);
    }
  }
  if (tables != nullptr) {
    result.copy_inputs = copier_of_shared_inputs<T>();
  }
  return result;
}

template Data<float> prepare_data(const Dataset&, const SplitRule&, std::uint64_t, EncodedTables*);
template Data<double> prepare_data(const Dataset&, const SplitRule&, std::uint64_t, EncodedTables*);

}  // namespace trellis
