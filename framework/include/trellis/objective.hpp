// What a step descends, where that is not the loss that is measured on the training rows.
#pragma once

#include <trellis/interface/pack.hpp>

namespace trellis {

/// Whether every step takes fresh samples instead of the training rows.
inline bool is_streamed(const Problem& problem) { return problem.settings.flag("dataset.stream"); }

/// Whether class weights or label smoothing change the loss for training.
inline bool shapes_loss(const Problem& problem) {
  const Settings& settings = problem.settings;
  return (settings.has("train.class_weight") && !settings.is("train.class_weight", "none")) ||
         settings.real_or("train.loss.label_smoothing", 0) > 0;
}

}  // namespace trellis
