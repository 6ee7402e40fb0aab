#pragma once

#include <vector>

#include "engine/plan.hpp"

namespace trellis::runner {

/// The runs of each shard, ascending. Shards have about equal cost, runs that can share a pack
/// stay together, and so do runs of equal id. It is the same on every machine.
std::vector<std::vector<std::size_t>> split_into_shards(const Plan& plan, std::size_t count);

}  // namespace trellis::runner
