#include "analysis/report/shortlist.hpp"

#include <algorithm>

namespace trellis::analysis {
namespace {

constexpr std::size_t top_ranks = 20;

/// Per setting, its level on an axis.
struct Levels {
  explicit Levels(const Axis& axis) {
    const std::size_t size = pool_size(axis);
    count = axis.values.size() / size + 2;
    of.reserve(axis.codes.size());
    for (const std::uint32_t code : axis.codes) {
      of.push_back(static_cast<std::uint8_t>(axis.values[code].empty() ? count - 1 : code / size));
    }
  }

  std::size_t count = 0;
  std::vector<std::uint8_t> of;
};

/// Gives `merit` to the first of `best_first` in each cell of two axes, which may be the same.
void mark_leaders(std::span<Candidate> best_first, const Levels& one, const Levels& other,
                  Merit merit) {
  std::vector<bool> is_led(one.count * other.count);
  for (Candidate& candidate : best_first) {
    const std::size_t cell = one.of[candidate.setting] * other.count + other.of[candidate.setting];
    if (!is_led[cell]) {
      is_led[cell] = true;
      candidate.merit = std::min(candidate.merit, merit);
    }
  }
}

}  // namespace

std::size_t pool_size(const Axis& axis) {
  constexpr std::size_t most_levels = 40;
  constexpr std::size_t pools = 12;
  return axis.values.size() <= most_levels ? 1 : (axis.values.size() + pools - 1) / pools;
}

std::vector<Candidate> shortlist(const Study& study, const Ranking& ranking) {
  std::vector<Levels> axes;
  for (const Axis& axis : study.axes()) {
    if (!axis.is_of_problem && !axis.is_implied) {
      axes.emplace_back(axis);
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
        mark_leaders(best_first, axes[one], axes[other],
                     one == other ? Merit::best_of_value : Merit::best_of_pair);
      }
    }
  }
  std::sort(all.begin(), all.end());
  return all;
}

}  // namespace trellis::analysis
