#pragma once

#include <functional>
#include <string>

#include "check/contract.hpp"

namespace trellis::check {

/// The calls in which a layer may be tried, the likeliest first: the one that the user gave, or
/// else some with small values for its required arguments.
Words trial_calls(const Candidate& candidate);

/// A real value that is near enough to `value` to be as valid, and is neither 0 nor 1.
inline double nearby_value(double value) { return value == 0 ? 0.0625 : value * 0.9375; }

/// `call`, an entry of `list`, with each of its own real arguments at a nearby value where that is
/// `accepted`.
std::string with_nearby_reals(const std::string& call, const Parameter& list,
                              const Catalog& catalog,
                              const std::function<bool(const std::string&)>& accepted);

}  // namespace trellis::check
