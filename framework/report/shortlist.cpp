#include "report/shortlist.hpp"

#include <algorithm>
#include <bitset>

namespace trellis::analysis {
namespace {

constexpr std::size_t top_ranks = 20;
constexpr std::size_t most_levels = 40;

/// Per setting, its level on an axis: `most_levels` where the axis does not apply.
using Levels = std::vector<std::uint8_t>;

/// Gives `priority` to the first of `best_first` in each cell of two axes, which may be the same.
void mark_leaders(std::span<Candidate> best_first, const Levels& one, const Levels& other,
                  Priority priority) {
  std::bitset<(most_levels + 1) * (most_levels + 1)> is_led;
  for (Candidate& candidate : best_first) {
    const std::size_t cell = one[candidate.setting] * (most_levels + 1) + other[candidate.setting];
    candidate.priority = is_led[cell] ? candidate.priority : std::min(candidate.priority, priority);
    is_led[cell] = true;
  }
}

}  // namespace

std::size_t pool_size(const Axis& axis) {
  constexpr std::size_t pools = 12;
  return axis.values.size() <= most_levels ? 1 : (axis.values.size() + pools - 1) / pools;
}

std::vector<Candidate> shortlist(const Study& study, const Ranking& ranking) {
  std::vector<Levels> axes;
  for (const Axis& axis : study.axes()) {
    if (!axis.is_of_problem && !axis.is_implied) {
      std::ranges::transform(axis.codes, std::back_inserter(axes.emplace_back()),
                             [&, size = pool_size(axis)](auto code) {
                               return axis.values[code].empty() ? most_levels : code / size;
                             });
    }
  }
  std::vector<Candidate> all;
  for (std::size_t problem = 0; problem < ranking.order.size(); ++problem) {
    const auto& order = ranking.order[problem];
    for (std::size_t place = 0; place < order.size(); ++place) {
      all.push_back({place < top_ranks ? Priority::near_the_top : Priority::none, place + 1,
                     order[place], problem});
    }
    const auto best_first = std::span(all).last(order.size());
    best_first.front().priority = Priority::best_of_problem;
    for (std::size_t one = 0; one < axes.size(); ++one) {
      for (std::size_t other = one; other < axes.size(); ++other) {
        mark_leaders(best_first, axes[one], axes[other],
                     one == other ? Priority::best_of_value : Priority::best_of_pair);
      }
    }
  }
  std::sort(all.begin(), all.end());
  return all;
}

}  // namespace trellis::analysis
