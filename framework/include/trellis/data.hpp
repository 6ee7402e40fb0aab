#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <trellis/buffer.hpp>

namespace trellis {

enum class Task {
  regression,
  classification,  ///< one output a class; the targets are one-hot
  /// This and any higher number: a task that a family of plugins agrees on. The outputs of its runs
  /// are never averaged, and its dataset describes itself in its `notes`.
  custom,
};
inline constexpr std::array<std::string_view, 2> task_names{"regression", "classification"};

enum class Split { train, validation, test };
inline constexpr std::array splits{Split::train, Split::validation, Split::test};
inline constexpr std::array<std::string_view, 3> split_names{"train", "validation", "test"};

/// A column as the user knows it. A categorical one becomes one input or output a category.
struct Column {
  std::string name;
  std::vector<std::string> categories;

  [[nodiscard]] std::size_t width() const { return categories.empty() ? 1 : categories.size(); }
};

/// What a dataset's numbers mean. It is stored with the results, for `predict`.
struct Schema {
  Task task = Task::regression;
  std::vector<Column> features;
  std::vector<Column> targets;
  /// The widths after encoding.
  std::size_t inputs = 0;
  std::size_t outputs = 0;
  /// The time steps that each have a class, so that the outputs are [position][class]; else 1.
  std::size_t positions = 1;
  /// One more than the largest input if all are whole numbers from 0; else 0.
  std::size_t vocabulary = 0;
  /// Empty, or the low and the high value of a two-valued single output, which has an accuracy.
  std::vector<double> two_values;
  /// Pixels a line if a row is a picture, else 0.
  std::size_t picture_width = 0;
  /// In regression, up to three of the values that targets take, sorted. It is not stored.
  std::vector<double> target_values;
  /// The task as the results hold it. A dataset names a custom one, and plugins know it by that.
  std::string task_name;
  /// Whether a run's targets are the index of the class at each position, which takes far less
  /// memory than one-hot. It is not stored.
  bool has_class_indices = false;
  /// Whether training takes fresh samples, by `dataset.stream`. It is not stored.
  bool is_streamed = false;
  /// Empty, or a name for each row, for figures. It is neither stored nor hashed.
  std::vector<std::string> row_names;

  [[nodiscard]] std::size_t outputs_per_position() const { return outputs / positions; }
  /// The numbers in a row of `Samples::targets`.
  [[nodiscard]] std::size_t target_width() const { return has_class_indices ? positions : outputs; }
};

/// scaled = (original - offset) / scale, per column. Empty where nothing is scaled.
struct Scaling {
  std::vector<double> offset;
  std::vector<double> scale;

  [[nodiscard]] double apply(std::size_t column, double original) const {
    return offset.empty() ? original : (original - offset[column]) / scale[column];
  }
  [[nodiscard]] double undo(std::size_t column, double scaled) const {
    return offset.empty() ? scaled : scaled * scale[column] + offset[column];
  }
};

/// The rows of one split, scaled, in the run's precision.
template <class T>
struct Samples {
  std::size_t rows = 0;
  Buffer<T> inputs;   ///< [row][input]
  Buffer<T> targets;  ///< [row][output], but see `Schema::has_class_indices`
};

/// The inputs of one split, where runs take them from one table that is not filled or scaled.
struct SharedInputs {
  /// [row][`row_size`]
  std::shared_ptr<const Buffer<double>> table;
  std::size_t row_size = 0;
  /// A sample is this many rows of the table, from its entry in `first_rows` on.
  std::size_t steps = 1;
  std::vector<std::uint32_t> first_rows;
};

/// Writes `count` fresh samples, from the one numbered `first` on, as `Samples` holds them. They
/// depend only on their numbers. It keeps scratch of its own, so a thread calls its own copy.
template <class T>
using SampleStream =
    std::function<void(std::uint64_t first, std::size_t count, T* inputs, T* targets)>;

/// All that one run sees of its dataset. Runs whose data is equal share one.
template <class T>
struct Data {
  /// Their inputs are empty while they are shared, so read those through `operator[]`.
  mutable std::array<Samples<T>, 3> samples;
  Scaling input_scaling;
  Scaling target_scaling;
  /// Empty, or per input the training mean that stands in for a missing cell, before scaling.
  std::vector<double> input_fill;
  /// Whether the model takes the inputs as tokens, which are never scaled.
  bool holds_tokens = false;
  /// Set where training steps take fresh samples instead of the training rows.
  SampleStream<T> stream;
  /// Of a forecast, per split: the accuracy or the RMSE of repeating the last known target.
  std::vector<double> last_value_scores;
  /// Large inputs are shared. A `BatchLoader` scales them as it reads them; for anyone else,
  /// `copy_inputs` fills in a split's `samples`, once.
  std::array<SharedInputs, 3> shared_inputs;
  std::function<void(const Data&, std::size_t split)> copy_inputs;

  const Samples<T>& operator[](Split split) const {
    if (copy_inputs) {
      copy_inputs(*this, static_cast<std::size_t>(split));
    }
    return samples[static_cast<std::size_t>(split)];
  }
};

/// Rows per split.
struct SplitSizes {
  std::array<std::size_t, 3> rows{};

  std::size_t operator[](Split split) const { return rows[static_cast<std::size_t>(split)]; }
  auto operator<=>(const SplitSizes&) const = default;
};

/// A named array of a run, stored under `/outputs`.
struct Output {
  std::string name;
  std::vector<double> values;
};

}  // namespace trellis
