#pragma once

#include <span>
#include <vector>

#include "data/stratify.hpp"

namespace trellis {

/// For each group of `order`, the part that it goes to, so that each part has about its share of
/// every class's rows, and at least one group. There must be as many groups as `shares`.
///
/// With equal shares, this is scikit-learn's StratifiedGroupKFold on shuffled groups.
std::vector<std::size_t> balance_groups(const Dataset& data, const StratifiedOrder& order,
                                        std::span<const double> shares);

}  // namespace trellis
