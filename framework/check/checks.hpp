#pragma once

#include "check/trial.hpp"

namespace trellis::check {

/// An activation's slopes against finite differences of its values.
Finding check_slopes(const TestBench& bench);
/// An activation gives no NaN for zero, or for tiny and large inputs.
Finding check_extreme_inputs(const TestBench& bench);
/// The model's gradient, and its Jacobian if it has one, against finite differences.
Finding check_gradient(const TestBench& bench);
/// Likewise with all of an activation's real parameters among the weights.
Finding check_learned_parameters(const TestBench& bench);

/// A transform changes the stored weights.
Finding check_effect(const TestBench& bench);
/// A transform stays finite in each experiment of `share/trellis/checks/transforms`.
Finding check_rules(const TestBench& bench);

/// What went wrong with the first run that failed or diverged; empty if none did.
std::string first_mishap(const std::vector<Record>& records);
/// No run fails or diverges.
Finding check_training(const TestBench& bench);
/// Likewise in each experiment of `share/trellis/checks/extreme` that accepts the plugin.
Finding check_extreme_training(const TestBench& bench);
/// Likewise where a layer's inputs are all 0, or about 1000.
Finding check_extreme_layer_inputs(const TestBench& bench);
/// A gradient rule changes every weight.
Finding check_reach(const TestBench& bench);
/// Training again in one process gives the same bits.
Finding check_reset(const TestBench& bench);
/// A run has the same bits alone as among runs with other seeds and parameters.
Finding check_lanes(const TestBench& bench);
/// A run that goes on from a checkpoint has the bits of an unbroken one.
Finding check_checkpoints(const TestBench& bench);
/// The first epochs in float32 follow those in float64.
Finding check_precisions(const TestBench& bench);
Finding measure_speed(const TestBench& bench);

}  // namespace trellis::check
