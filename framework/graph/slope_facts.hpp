#pragma once

#include <vector>

#include <trellis/interface/formula.hpp>

namespace trellis {

/// What is known of those derivatives of a map that are wanted.
struct SlopeFacts {
  /// For each argument, whether they may depend on it.
  std::vector<bool> reads;
  bool are_ones = false;
};

/// `is_wanted` has an entry for each argument.
SlopeFacts slope_facts(const MapFormula& formula, const std::vector<bool>& is_wanted);

}  // namespace trellis
