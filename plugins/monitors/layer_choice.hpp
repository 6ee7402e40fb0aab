#pragma once

#include <algorithm>

#include <trellis/monitor.hpp>

/// The place in `model.summary` of the layer at `position`, the number that `--dry-run` shows.
inline std::size_t layer_at(const trellis::ModelPlan& model, std::int64_t position) {
  const auto found = std::ranges::find(model.summary, static_cast<std::size_t>(position),
                                       &trellis::LayerSummary::position);
  if (found == model.summary.end()) {
    throw trellis::InputError("the model has no layer " + std::to_string(position) +
                              "; `trellis run --dry-run` lists those of a network");
  }
  return found - model.summary.begin();
}

/// The place of the last layer with weights, which is also the number of hidden layers.
inline std::size_t output_layer(const trellis::ModelPlan& model) {
  std::size_t last = 0;
  for (std::size_t place = 0; place < model.summary.size(); ++place) {
    const trellis::LayerSummary& layer = model.summary[place];
    last = layer.weights > 0 && !layer.is_activation ? place : last;
  }
  return last;
}

inline std::size_t channels_of(const trellis::LayerSummary& layer) {
  return layer.shape.empty() ? 1 : layer.shape.back();
}
