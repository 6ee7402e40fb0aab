#pragma once

#include <cstddef>
#include <cstdint>

#include <trellis/interface/term.hpp>

namespace trellis {

/// A matrix of elements, each a number a lane, that an element-wise formula reads or writes.
template <class T>
struct MapOperand {
  /// Null for a gradient that is not wanted.
  T* data = nullptr;
  /// In numbers.
  std::ptrdiff_t row_stride = 0;
  /// Whether a row is one element, repeated; else its elements are neighbours.
  bool repeats = false;
  /// Whether a gradient is added to what is there.
  bool adds = false;
};

template <class T>
struct MapBlock {
  /// An even number. Two rows may be the same one, and a gradient may lie where an argument does.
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
};

}  // namespace trellis
