// A category with an input of its own widens the network, which changes every initial weight. So
// one that occurs only in test rows gets none, or those rows would have a say in what is chosen.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "data/split_rule.hpp"

namespace trellis {

/// [feature][category]
using CategoryMarks = std::vector<std::vector<bool>>;

/// Those that occur only in rows which every seed and fold keeps for testing; empty if there is
/// none. `fixed_seed` is `dataset.seed`.
CategoryMarks test_only_categories(const Dataset& data, const SplitRule& rule,
                                   std::optional<std::uint64_t> fixed_seed);

/// The same rows, in which a cell with one of the `dropped` categories has no category.
Dataset without_categories(const std::shared_ptr<const Dataset>& data,
                           const CategoryMarks& dropped);

}  // namespace trellis
