#pragma once

#include "check/trial.hpp"

namespace trellis::check {

/// An activation's slopes against finite differences of its values.
Finding check_slopes(const Stage& stage);
/// An activation gives no NaN for zero, or for tiny and large inputs.
Finding check_extreme_inputs(const Stage& stage);
/// The model's gradient, and its Jacobian if it has one, against finite differences.
Finding check_gradient(const Stage& stage);

/// No run fails or diverges.
Finding check_training(const Stage& stage);
/// Likewise in each experiment of `share/trellis/checks/extreme` that accepts the plugin.
Finding check_extreme_training(const Stage& stage);
/// A gradient rule changes every weight.
Finding check_reach(const Stage& stage);
/// Training again in one process gives the same bits.
Finding check_reset(const Stage& stage);
/// A run has the same bits alone as among runs with other seeds and parameters.
Finding check_lanes(const Stage& stage);
/// A run that goes on from a checkpoint has the bits of an unbroken one.
Finding check_checkpoints(const Stage& stage);
/// The first epochs in float32 follow those in float64.
Finding check_precisions(const Stage& stage);
Finding measure_speed(const Stage& stage);

}  // namespace trellis::check
