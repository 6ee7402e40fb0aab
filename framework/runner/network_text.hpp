#pragma once

#include <string>

#include "engine/plan.hpp"

// What `run` says of a grid's networks.
namespace trellis::runner {

/// A table of layers for each of the first few different networks, and the number of the others.
std::string describe_networks(const Plan& plan);
/// Where the runs take their first weights from, and which tensors start fresh.
std::string describe_starts(const Plan& plan);

}  // namespace trellis::runner
