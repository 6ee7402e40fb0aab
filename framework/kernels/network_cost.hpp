#pragma once

#include "graph/network.hpp"

namespace trellis {

/// The most samples that go through `network` at once, in a pack of `width` lanes.
std::size_t block_samples(const Network& network, std::size_t width);

/// Chooses between lanes and one run at a time, and estimates the time and the memory.
void estimate_costs(const Network& network, ModelPlan& plan);

}  // namespace trellis
