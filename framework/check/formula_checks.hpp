#pragma once

#include "check/trial.hpp"

/// The checks that call a plugin directly.
namespace trellis::check {

/// An activation's slopes against finite differences of its values.
Finding check_slopes(const Stage& stage);
/// An activation gives no NaN for zero, or for tiny and large inputs.
Finding check_extreme_inputs(const Stage& stage);
/// The model's gradient, and its Jacobian if it has one, against finite differences.
Finding check_gradient(const Stage& stage);

}  // namespace trellis::check
