#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include <trellis/weights.hpp>

namespace trellis {

/// The tensors of a grid's different networks, end to end.
using TensorTable = std::vector<WeightTensor>;

/// One network's rows of a `TensorTable`: its weights, and then its state.
struct TensorRows {
  std::uint64_t first = 0;
  std::uint32_t weights = 0;
  std::uint32_t state = 0;

  [[nodiscard]] std::uint64_t end() const { return first + weights + state; }
  [[nodiscard]] std::span<const WeightTensor> weights_in(const TensorTable& table) const {
    return std::span(table).subspan(first, weights);
  }
  [[nodiscard]] std::span<const WeightTensor> state_in(const TensorTable& table) const {
    return std::span(table).subspan(first + weights, state);
  }
};

/// The numbers in `tensors`, which lie end to end.
inline std::size_t numbers_in(std::span<const WeightTensor> tensors) {
  return tensors.empty() ? 0 : tensors.back().offset + tensors.back().size;
}

}  // namespace trellis
