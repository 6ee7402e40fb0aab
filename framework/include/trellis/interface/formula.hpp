#pragma once

#include <cstddef>
#include <cstdint>

#include <trellis/interface/term.hpp>

namespace trellis {

/// What becomes of a gradient that a formula has worked out.
enum class MapWrite : std::uint8_t {
  drop,
  replace,
  add,
  multiply,
  /// Adds all of a row to one element. Not for a lone run, whose vectors lie along the rows.
  add_row,
  /// Adds every row to one and the same, in order.
  add_rows,
};

/// A matrix of elements, each a number a lane, that an element-wise formula reads or writes.
template <class T>
struct MapOperand {
  T* data = nullptr;
  /// In numbers.
  std::ptrdiff_t row_stride = 0;
  /// Whether a row is one element, repeated; else its elements are neighbours.
  bool repeats = false;
  MapWrite write = MapWrite::replace;
};

template <class T>
struct MapBlock {
  /// An even number, or 1 if all row strides are 0. A gradient may lie where an argument does.
  std::size_t rows = 0;
  std::size_t columns = 0;
  /// Of the pack.
  std::size_t width = 0;
  const MapOperand<T>* operands = nullptr;
};

/// An element-wise function of several tensors, compiled in the plugin that wrote it. Any thread
/// may call it.
class MapFormula {
 public:
  virtual ~MapFormula() = default;

  /// The operands are the arguments, and then the result.
  virtual void apply(const MapBlock<float>& block) const = 0;
  virtual void apply(const MapBlock<double>& block) const = 0;
  /// The operands are the arguments, the result's gradient, and then each argument's gradient.
  virtual void differentiate(const MapBlock<float>& block) const = 0;
  virtual void differentiate(const MapBlock<double>& block) const = 0;
  /// Its result for a term of each argument.
  [[nodiscard]] virtual Term trace(const Term* /*arguments*/) const { throw Untraceable(); }
  /// The same for its derivative by the argument `chosen`.
  [[nodiscard]] virtual Term trace_slope(const Term* /*arguments*/, std::size_t /*chosen*/) const {
    throw Untraceable();
  }
};

}  // namespace trellis
