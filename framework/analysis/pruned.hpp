#pragma once

#include <span>
#include <string>
#include <vector>

#include "store/results.hpp"

namespace trellis::analysis {

/// Per row, whether halving pruned it or another run of its setting and outer fold. The runs that
/// ended by themselves would give a false picture of such a setting. Empty if there was no halving.
std::vector<bool> rows_of_pruned_settings(const Results& results, std::span<const Status> statuses);

/// A sentence that says how many runs were pruned, if any were.
Words pruning_notice(const Results& results);

}  // namespace trellis::analysis
