#pragma once

#include "analysis/ranking.hpp"

namespace trellis::analysis {

/// Why a setting deserves room on a page that cannot hold all, the strongest reason first.
enum class Priority {
  best_of_problem,
  best_of_value,  ///< of one level of an axis: a point of a sensitivity plot
  near_the_top,
  best_of_pair,  ///< of levels of two axes: a cell of a heat map
  none,
};

struct Candidate {
  Priority priority = Priority::none;
  /// In its problem, from 1.
  std::size_t rank = 0;
  std::size_t setting = 0;
  std::size_t problem = 0;

  auto operator<=>(const Candidate&) const = default;
};

/// How many neighbouring values the page shows as one level: more than 1 for a long axis, such as a
/// sampled one.
std::size_t pool_size(const Axis& axis);

/// Every setting, the most deserving first.
std::vector<Candidate> shortlist(const Study& study, const Ranking& ranking);

}  // namespace trellis::analysis
