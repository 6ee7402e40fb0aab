// What a step descends, where that is not the loss that is measured on the training rows.
#pragma once

#include <trellis/interface/pack.hpp>

namespace trellis {

/// Whether every step takes fresh samples instead of the training rows.
inline bool is_streamed(const Problem& problem) { return problem.schema->is_streamed; }

/// By its full name, so that it is tuned like any other key: the measured loss does not change.
inline Parameter label_smoothing_parameter() {
  return Real{"train.loss.label_smoothing", 0,
              "In training, this share of each target is spread evenly over all classes",
              zero_to_one}
      .in_id_if_changed();
}

inline bool has_class_weights(const Settings& settings) {
  return settings.has("train.class_weight") && !settings.is("train.class_weight", "none");
}

/// Whether class weights or label smoothing change the loss for training. The runs of a pack agree
/// in it.
inline bool shapes_loss(const Problem& problem) {
  return has_class_weights(problem.settings) ||
         problem.settings.real_or("train.loss.label_smoothing", 0) > 0;
}

}  // namespace trellis
