#pragma once

#include "graph/program.hpp"

namespace trellis {

/// The array that holds each array's gradient, in the same layout, and which of its elements are
/// written so far. The first operation to reach an element writes it and later ones add, so an
/// array is cleared only where they reach it unevenly.
class GradientArrays {
 public:
  /// Operations go to `program.backward` until `start_finish`.
  explicit GradientArrays(Program& program);

  [[nodiscard]] std::vector<Operation>& operations() const { return *operations_; }
  /// Whether anything has reached the gradient of `array`.
  [[nodiscard]] bool has(std::size_t array) const { return gradients_[array].written > 0; }
  [[nodiscard]] bool has_one_reader(std::size_t array) const { return readers_[array] == 1; }
  /// Whether anything has reached the gradient of one of a view's elements.
  [[nodiscard]] bool has_part_of(const View& view, const Shape& shape) const;
  /// The gradient of a view, complete.
  View read(const View& view);
  /// Where an operation of that shape is to put its share of a view's gradient.
  Result write(const View& view, const Shape& shape);
  /// Makes the gradient of `array` zero, so that all shares add.
  void clear(std::size_t array);
  /// The gradient of `array` is all of `holder`.
  void set(std::size_t array, std::size_t holder);

  /// Ends `backward`, and starts `finish` by adding up the uses of shared weights.
  void start_finish();
  /// Ends `finish`. Weights that nothing has reached get a gradient of zero.
  void end();

 private:
  struct Gradient {
    std::optional<std::size_t> holder;
    std::int64_t written = 0;
    /// While some elements are written and others not, which.
    std::vector<bool> is_written;
    std::size_t first_writer = 0;
  };

  std::size_t holder_of(std::size_t array);
  Result claim(const View& view, const Shape& shape);
  void insert_clears();

  Program& program_;
  std::vector<Operation>* operations_;
  std::vector<std::size_t> readers_;
  std::vector<Gradient> gradients_;
  /// The arrays to clear, each before the operation that first writes it.
  std::vector<std::pair<std::size_t, std::size_t>> clears_;
  /// Sums, each of one use's gradient into that of the view in its result.
  std::vector<Operation> merges_;
};

}  // namespace trellis
