#include "analysis/report/shortlist.hpp"

#include <algorithm>

namespace trellis::analysis {
namespace {

constexpr std::size_t top_ranks = 20;
/// The page pools the values of a longer axis, such as a sampled one.
constexpr std::size_t most_levels = 40;

/// Gives `merit` to the first of `best_first` in each cell of two axes, which may be the same.
void mark_leaders(std::span<Candidate> best_first, const Axis& one, const Axis& other,
                  Merit merit) {
  std::vector<bool> is_led(one.values.size() * other.values.size());
  for (Candidate& candidate : best_first) {
    const std::size_t cell =
        one.codes[candidate.setting] * other.values.size() + other.codes[candidate.setting];
    if (!is_led[cell]) {
      is_led[cell] = true;
      candidate.merit = std::min(candidate.merit, merit);
    }
  }
}

}  // namespace

std::vector<Candidate> shortlist(const Study& study, const Ranking& ranking) {
  std::vector<const Axis*> axes;
  for (const Axis& axis : study.axes()) {
    if (!axis.is_of_problem && !axis.is_implied && axis.values.size() <= most_levels) {
      axes.push_back(&axis);
    }
  }
  std::vector<Candidate> all;
  for (const auto& order : ranking.order) {
    for (std::size_t place = 0; place < order.size(); ++place) {
      all.push_back(
          {place < top_ranks ? Merit::near_the_top : Merit::none, place + 1, order[place]});
    }
    const auto best_first = std::span(all).last(order.size());
    best_first.front().merit = Merit::best_of_problem;
    for (std::size_t one = 0; one < axes.size(); ++one) {
      for (std::size_t other = one; other < axes.size(); ++other) {
        mark_leaders(best_first, *axes[one], *axes[other],
                     one == other ? Merit::best_of_value : Merit::best_of_pair);
      }
    }
  }
  std::sort(all.begin(), all.end());
  return all;
}

}  // namespace trellis::analysis
