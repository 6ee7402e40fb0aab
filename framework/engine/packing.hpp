#pragma once

#include <span>
#include <vector>

#include "engine/plan.hpp"

namespace trellis {

/// The width of the next pack for `runs` runs, at most `widest`. It takes as many as it can hold.
std::size_t pack_width(const Footprint& footprint, std::size_t runs, std::size_t widest);

/// Runs of one shape that one worker trains together, in one pack or, where they end at different
/// epochs, in several that it merges as they thin out.
struct RunGroup {
  std::span<const std::size_t> runs;
  std::size_t widest = 1;
  double cost = 0;
  /// The memory that it needs, its data included.
  double bytes = 0;
};

/// Sorts `runs` by shape and divides them into groups for `threads` workers, costliest first.
std::vector<RunGroup> group_runs(const Plan& plan, std::span<std::size_t> runs,
                                 std::size_t threads);

}  // namespace trellis
