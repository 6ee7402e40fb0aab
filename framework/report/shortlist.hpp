#pragma once

#include "analysis/leaders.hpp"

namespace trellis::analysis {

/// Why a setting deserves room on a page that cannot hold all, the strongest reason first. Those
/// `by_choice` hold under a metric or a statistic that the reader may choose.
enum class Priority {
  best_of_problem,
  best_of_value,  ///< of one level of an axis: a point of a sensitivity plot
  best_of_problem_by_choice,
  best_of_value_by_choice,
  near_the_top,
  near_the_top_by_choice,
  best_of_pair,  ///< of levels of two axes: a cell of a heat map
  best_of_pair_by_choice,
  none,
};

struct Candidate {
  Priority priority = Priority::none;
  /// In its problem's ranking, from 1.
  std::size_t rank = 0;
  std::size_t setting = 0;
  std::size_t problem = 0;

  auto operator<=>(const Candidate&) const = default;
};

/// So many of each problem are `near_the_top`.
inline constexpr std::size_t top_ranks = 20;

/// How many neighbouring values the page shows as one level: more than 1 for a long axis, such as a
/// sampled one.
std::size_t pool_size(const Axis& axis);

/// Every setting, with its priority under the first of `preferences`, with which the page opens,
/// and under the others.
std::vector<Candidate> shortlist(const Study& study, std::span<const Standing> standings,
                                 std::span<const Preference> preferences);

}  // namespace trellis::analysis
