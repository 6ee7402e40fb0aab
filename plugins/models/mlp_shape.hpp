// What follows from a perceptron's sizes: its layers, and how it is best laid out in a pack.
#pragma once

#include <algorithm>
#include <bit>

#include <trellis/interface/model.hpp>
#include <trellis/simd/vec.hpp>

namespace mlp {

using namespace trellis;

inline std::vector<Layer> layers_of(const Problem& problem) {
  std::vector<Layer> layers;
  Layer layer{.outputs = problem.schema->inputs};
  const auto add = [&](std::size_t units, bool has_bias) {
    if (static_cast<double>(units) * layer.outputs + layer.end() > 1e15) {
      throw problem.settings.error("hidden", "the network has far too many weights");
    }
    layer = {layer.end(), layer.outputs, units, has_bias};
    layers.push_back(layer);
  };
  for (const std::size_t units : problem.settings.layers("hidden")) {
    add(units, problem.settings.flag("bias"));
  }
  add(problem.schema->outputs,
      problem.settings.flag("output_bias") && (!layers.empty() || problem.settings.flag("bias")));
  return layers;
}

/// The numbers that one sample holds on its way through: inputs, and each unit's value and slope.
inline std::size_t sample_numbers(std::span<const Layer> layers) {
  std::size_t numbers = layers[0].inputs;
  for (const Layer& layer : layers) {
    numbers += 2 * layer.outputs;
  }
  return numbers;
}

inline constexpr std::size_t first_cache_bytes = 28 << 10;
inline constexpr std::size_t second_cache_bytes = 448 << 10;

/// Samples a block: a multiple of the tiles' heights whose numbers stay in the first cache, if
/// that is enough to pay for fetching the weights.
inline std::size_t block_samples(std::span<const Layer> layers, std::size_t width,
                                 std::size_t real_bytes) {
  const std::size_t fitting = first_cache_bytes / (sample_numbers(layers) * width * real_bytes);
  const std::size_t least = width == 1 ? 144 : layers.back().end() > 300 ? 48 : 24;
  return std::clamp<std::size_t>(fitting - fitting % 24, least, 480);
}

/// Chooses between lanes and one run at a time, and estimates the cost.
inline void choose_lanes(const Problem& problem, ModelPlan& plan) {
  const std::size_t vector = sizeof(Register<float>) / problem.real_bytes;
  const double rows = problem.train_rows();
  const double batch = std::min(rows, problem.settings.real_or("train.batch", rows));
  const std::size_t numbers = sample_numbers(plan.layers);
  // Vector operations a sample, for a vector of lanes and for one run alone.
  double in_lanes = 3.0 * plan.weights + 4.0 * numbers + (8.0 * plan.weights + 500) / batch +
                    (batch < rows ? 12.0 * plan.layers[0].inputs : 0);
  double alone = (4.0 * numbers + 16.0 * plan.weights / batch) / vector +
                 300.0 * (1 + plan.layers.size()) / batch;
  for (const Layer& layer : plan.layers) {
    const std::size_t registers = divide_up(layer.outputs, vector);
    alone += (registers == 1 ? 1.5 : 1) * 3.0 * (layer.inputs + 2) * registers;
  }
  const std::size_t weight_bytes = 4 * plan.weights * sizeof(Register<float>);
  in_lanes *= weight_bytes > 4 * second_cache_bytes ? 2
              : weight_bytes > second_cache_bytes   ? 1.4
                                                    : 1.1;
  plan.least_fill = in_lanes / vector / alone;
  const double lane_bytes =
      (std::min(batch, 24.0) * numbers + 3.0 * plan.weights) * problem.real_bytes;
  const auto fitting = std::bit_floor(static_cast<std::size_t>(first_cache_bytes / lane_bytes));
  plan.lanes = plan.least_fill > 1     ? 1
               : fitting >= 4 * vector ? std::min(fitting, most_lanes)
                                       : vector;
  plan.pass_cost = rows * (plan.weights + 2.0 * numbers) * problem.real_bytes / 50;
}

}  // namespace mlp
