#include "report/shortlist.hpp"

#include <algorithm>
#include <utility>

namespace trellis::analysis {
namespace {

constexpr std::size_t most_levels = 40;

/// Per setting, its level on an axis: `most_levels` where the axis does not apply.
using Levels = std::vector<std::uint8_t>;
using KeyedSetting = std::pair<Preference::Key, std::size_t>;

std::vector<Levels> tuned_levels(const Study& study) {
  std::vector<Levels> axes;
  for (const Axis& axis : study.axes()) {
    if (!axis.is_of_problem && !axis.is_implied) {
      std::ranges::transform(axis.codes, std::back_inserter(axes.emplace_back()),
                             [&, size = pool_size(axis)](auto code) {
                               return axis.values[code].empty() ? most_levels : code / size;
                             });
    }
  }
  return axes;
}

/// Raises the priority of the settings that lead a problem in some way.
class LeaderMarks {
 public:
  LeaderMarks(const Study& study, std::vector<Candidate>& all)
      : axes_(tuned_levels(study)), all_(&all) {}

  /// It reorders `rivals`.
  void mark(std::span<KeyedSetting> rivals, bool is_opening) {
    using enum Priority;
    for (std::size_t one = 0; one < axes_.size(); ++one) {
      mark_cells(rivals, axes_[one], axes_[one],
                 is_opening ? best_of_value : best_of_value_by_choice);
      for (std::size_t other = one + 1; other < axes_.size(); ++other) {
        mark_cells(rivals, axes_[one], axes_[other],
                   is_opening ? best_of_pair : best_of_pair_by_choice);
      }
    }
    const auto top = rivals.first(std::min(rivals.size(), top_ranks));
    std::ranges::partial_sort(rivals, top.end());
    for (const KeyedSetting& rival : top) {
      raise(rival, is_opening ? near_the_top : near_the_top_by_choice);
    }
    raise(top.front(), is_opening ? best_of_problem : best_of_problem_by_choice);
  }

 private:
  void raise(const KeyedSetting& rival, Priority priority) {
    Priority& own = (*all_)[rival.second].priority;
    own = std::min(own, priority);
  }

  /// The best in each cell of two axes, which may be the same.
  void mark_cells(std::span<const KeyedSetting> rivals, const Levels& one, const Levels& other,
                  Priority priority) {
    for (const KeyedSetting& rival : rivals) {
      const KeyedSetting*& leader =
          leaders_[one[rival.second] * (most_levels + 1) + other[rival.second]];
      if (leader == nullptr) {
        filled_.push_back(&leader);
      }
      leader = leader == nullptr || rival.first < leader->first ? &rival : leader;
    }
    for (const KeyedSetting** cell : filled_) {
      raise(*std::exchange(*cell, nullptr), priority);
    }
    filled_.clear();
  }

  std::vector<Levels> axes_;
  std::vector<Candidate>* all_;
  std::array<const KeyedSetting*, (most_levels + 1) * (most_levels + 1)> leaders_{};
  /// There may be a million problems, so only these cells are cleared after each.
  std::vector<const KeyedSetting**> filled_;
};

}  // namespace

std::size_t pool_size(const Axis& axis) {
  constexpr std::size_t pools = 12;
  return axis.values.size() <= most_levels ? 1 : (axis.values.size() + pools - 1) / pools;
}

std::vector<Candidate> shortlist(const Study& study, std::span<const Standing> standings,
                                 std::span<const Preference> preferences) {
  std::vector<Candidate> all;
  all.reserve(standings.size());
  for (const auto& [problem, place] : standings) {
    all.push_back({Priority::none, place + std::size_t{1}, all.size(), problem});
  }
  LeaderMarks marks(study, all);
  std::vector<KeyedSetting> rivals;
  for (const Preference& preference : preferences) {
    for (std::size_t problem = 0; problem < study.problems().size(); ++problem) {
      const auto settings = study.problems()[problem];
      if (settings.size() == 1) {
        all[settings.front()].priority = Priority::best_of_problem;
        continue;
      }
      rivals.clear();
      for (const std::size_t setting : settings) {
        rivals.emplace_back(preference.key(setting), setting);
      }
      marks.mark(rivals, &preference == preferences.data());
    }
  }
  return all;
}

}  // namespace trellis::analysis
