#include "data/prepare.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/format.h>

#include "data/stratify.hpp"

namespace trellis {
namespace {

using RowNumbers = std::span<const std::uint32_t>;

template <class T>
const std::array<T, 256>& byte_values() {
  static const auto values = [] {
    std::array<T, 256> table{};
    for (std::size_t byte = 0; byte < table.size(); ++byte) {
      table[byte] = static_cast<T>(byte) / 255;
    }
    return table;
  }();
  return values;
}

/// The features or the targets of some rows, as the network's inputs or outputs.
class EncodedRows {
 public:
  /// Encodes the features of `rows`.
  EncodedRows(const std::vector<Column>& columns, std::size_t width, const Rows& rows)
      : EncodedRows(columns, width, rows.features.data()) {
    bytes_ = rows.bytes.get();
    shared_ = rows.shared_features ? &rows : nullptr;
  }
  EncodedRows(const std::vector<Column>& columns, std::size_t width, const double* cells)
      : columns_(columns),
        width_(width),
        cells_(cells),
        has_categories_(std::ranges::any_of(
            columns, [](const Column& each) { return !each.categories.empty(); })),
        scratch_(width),
        room_(columns.size()) {}

  [[nodiscard]] const std::vector<Column>& columns() const { return columns_; }
  [[nodiscard]] std::size_t width() const { return width_; }

  /// Calls `visit(index, value)` for each number of `rows`, a missing one being `fill[index]`.
  void for_each(RowNumbers rows, const std::vector<double>& fill, auto visit) {
    for (const std::uint32_t number : rows) {
      const double* values = filled_row(number, fill);
      for (std::size_t index = 0; index < width_; ++index) {
        visit(index, values[index]);
      }
    }
  }

  template <class T>
  Buffer<T> gather(RowNumbers rows, const std::vector<double>& fill, const Scaling& scaling) {
    Buffer<T> gathered(rows.size() * width_);
    T* next = gathered.data();
    for (const std::uint32_t number : rows) {
      if (!scaling.offset.empty()) {
        const double* values = filled_row(number, fill);
        for (std::size_t index = 0; index < width_; ++index) {
          next[index] = static_cast<T>(scaling.apply(index, values[index]));
        }
      } else if (bytes_ != nullptr) {
        convert_bytes(number, next);
      } else {
        std::copy_n(filled_row(number, fill), width_, next);
      }
      next += width_;
    }
    return gathered;
  }

 private:
  const double* cells(std::size_t number) {
    return shared_ != nullptr ? shared_->features_of(number, room_)
                              : cells_ + number * room_.size();
  }

  /// Valid until the next call.
  const double* filled_row(std::size_t number, const std::vector<double>& fill) {
    const double* values = scratch_.data();
    if (bytes_ != nullptr) {
      convert_bytes(number, scratch_.data());
    } else if (has_categories_) {
      encode_row(columns_, cells(number), scratch_.data());
    } else {
      values = cells(number);
    }
    if (fill.empty()) {
      return values;
    }
    std::transform(values, values + width_, fill.begin(), scratch_.begin(),
                   [](double value, double mean) { return std::isnan(value) ? mean : value; });
    return scratch_.data();
  }

  template <class T>
  void convert_bytes(std::size_t number, T* into) const {
    const std::uint8_t* first = bytes_ + number * width_;
    std::transform(first, first + width_, into,
                   [&values = byte_values<T>()](std::uint8_t byte) { return values[byte]; });
  }

  const std::vector<Column>& columns_;
  std::size_t width_;
  const double* cells_;
  const std::uint8_t* bytes_ = nullptr;
  const Rows* shared_ = nullptr;
  bool has_categories_;
  std::vector<double> scratch_;
  std::vector<double> room_;
};

std::vector<double> fit_fill(EncodedRows& encoded, RowNumbers rows) {
  std::vector<double> mean(encoded.width());
  std::vector<double> count(encoded.width());
  encoded.for_each(rows, {}, [&](std::size_t index, double value) {
    if (!std::isnan(value)) {
      // A running mean, so that a constant column is filled with exactly its value.
      mean[index] += (value - mean[index]) / ++count[index];
    }
  });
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

Scaling fit_scaling(EncodedRows& encoded, RowNumbers rows, const std::vector<double>& fill,
                    Scale scale) {
  const std::size_t width = encoded.width();
  std::vector<double> low(width, std::numeric_limits<double>::infinity());
  std::vector<double> high(width, -std::numeric_limits<double>::infinity());
  std::vector<double> mean(width);
  std::vector<double> squares(width);
  encoded.for_each(rows, fill, [&](std::size_t index, double value) {
    low[index] = std::min(low[index], value);
    high[index] = std::max(high[index], value);
    mean[index] += value;
  });
  if (scale == Scale::standard) {
    std::ranges::for_each(mean, [&](double& sum) { sum /= rows.size(); });
    encoded.for_each(rows, fill, [&](std::size_t index, double value) {
      squares[index] += (value - mean[index]) * (value - mean[index]);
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

}  // namespace

template <class T>
Data<T> prepare_data(const Dataset& data, const SplitRule& rule, std::uint64_t seed) {
  const Schema& schema = data.schema;
  const Partition split = partition(data, rule, seed);
  const std::vector<double> noisy = rule.label_noise > 0
                                        ? noisy_targets(data, split.rows[0], rule.label_noise, seed)
                                        : std::vector<double>{};
  const std::vector<Column> indices(schema.positions);  // as plain numbers, not one-hot
  Data<T> result{.holds_tokens = rule.holds_tokens};
  for (std::size_t index = 0; index < splits.size(); ++index) {
    const RowNumbers rows = split.rows[index];
    const bool trains = splits[index] == Split::train;
    const Rows& from = splits[index] == Split::test && split.has_own_test ? data.test : data.rows;
    EncodedRows inputs(schema.features, schema.inputs, from);
    EncodedRows targets =
        data.targets_are_inputs
            ? inputs
            : EncodedRows(schema.has_class_indices ? indices : schema.targets,
                          schema.target_width(),
                          trains && !noisy.empty() ? noisy.data() : from.targets.data());
    const std::optional<InputScaling>& kept = rule.kept_scaling;
    if (trains && kept && !kept->fill.empty()) {
      result.input_fill = kept->fill;
    } else if (trains && data.fills_missing) {
      result.input_fill = fit_fill(inputs, rows);
    }
    const auto target_fill = data.targets_are_inputs ? result.input_fill : std::vector<double>{};
    if (trains && kept && !rule.holds_tokens) {
      result.input_scaling = {kept->offset, kept->scale};
    } else if (trains && rule.scale != Scale::none && !rule.holds_tokens) {
      result.input_scaling = fit_scaling(inputs, rows, result.input_fill, rule.scale);
    }
    if (trains && rule.scale != Scale::none && has_scalable_targets(schema)) {
      result.target_scaling = fit_scaling(targets, rows, target_fill, rule.scale);
    }
    result.samples[index] = {rows.size(),
                             inputs.gather<T>(rows, result.input_fill, result.input_scaling),
                             targets.gather<T>(rows, target_fill, result.target_scaling)};
  }
  return result;
}

template Data<float> prepare_data(const Dataset&, const SplitRule&, std::uint64_t);
template Data<double> prepare_data(const Dataset&, const SplitRule&, std::uint64_t);

}  // namespace trellis
