#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace trellis {

/// The stated limit on a model's size.
inline constexpr std::size_t most_weights = 100'000'000;

/// A matrix among a model's flat weights, followed by its bias if it has one.
///
/// In a pack the matrix is [input][output], so that a vector spans outputs. Users see it as
/// [output][input]: that is the stored order.
struct Layer {
  std::size_t offset = 0;
  std::size_t inputs = 0;
  std::size_t outputs = 0;
  bool has_bias = false;

  [[nodiscard]] std::size_t bias_offset() const { return offset + inputs * outputs; }
  [[nodiscard]] std::size_t end() const { return bias_offset() + (has_bias ? outputs : 0); }
};

/// A named part of a model's flat weights. A model's tensors cover them all, in order.
struct WeightTensor {
  /// `POSITION.LAYER.TENSOR`, such as `0.dense.bias`.
  std::string name;
  /// As stored, and as in PyTorch.
  std::vector<std::size_t> shape;
  std::size_t offset = 0;
  std::size_t size = 0;

  bool operator==(const WeightTensor&) const = default;
};

/// The tensors of `count` weights among which lie `layers`; whatever lies between is `other`.
std::vector<WeightTensor> tensors_of(std::span<const Layer> layers, std::size_t count);

/// Calls `visit(stored index, index in a pack)` for each of `count` weights, in stored order.
template <class Visit>
void for_each_stored_weight(std::span<const Layer> layers, std::size_t count, Visit visit) {
  std::size_t stored = 0;
  const auto unchanged_until = [&](std::size_t end) {
    for (; stored < end; ++stored) {
      visit(stored, stored);
    }
  };
  for (const Layer& layer : layers) {
    unchanged_until(layer.offset);
    for (std::size_t output = 0; output < layer.outputs; ++output) {
      for (std::size_t input = 0; input < layer.inputs; ++input) {
        visit(stored++, layer.offset + input * layer.outputs + output);
      }
    }
  }
  unchanged_until(count);
}

}  // namespace trellis
