#pragma once

#include <algorithm>

#include <trellis/weights.hpp>

namespace trellis {

/// Weights that follow each other in stored order. In a pack they lie `stride` elements apart.
struct WeightStretch {
  std::size_t stored;
  std::size_t packed;
  std::size_t stride;
  std::size_t count;
};

/// As `for_each_stored_weight`, but in short stretches, and in an order that keeps both arrays in
/// the cache. So `visit` can go over a stretch once for each lane.
template <class Visit>
void for_each_weight_stretch(std::span<const Layer> layers, std::size_t count, Visit visit) {
  std::size_t next = 0;
  const auto unchanged_until = [&](std::size_t end) {
    for (constexpr std::size_t longest = 64; next < end; next += longest) {
      visit(WeightStretch{next, next, 1, std::min(longest, end - next)});
    }
  };
  for (const Layer& layer : layers) {
    if (layer.inputs == 1 || layer.outputs == 1) {
      continue;
    }
    unchanged_until(layer.offset);
    constexpr std::size_t side = 64;
    constexpr std::size_t longest = 8;
    for (std::size_t top = 0; top < layer.outputs; top += side) {
      for (std::size_t input = 0; input < layer.inputs; input += longest) {
        for (std::size_t output = top; output < std::min(top + side, layer.outputs); ++output) {
          visit(WeightStretch{layer.offset + output * layer.inputs + input,
                              layer.offset + input * layer.outputs + output, layer.outputs,
                              std::min(longest, layer.inputs - input)});
        }
      }
    }
    next = layer.bias_offset();
  }
  unchanged_until(count);
}

}  // namespace trellis
