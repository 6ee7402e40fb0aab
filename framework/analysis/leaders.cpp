#include "analysis/leaders.hpp"

#include <algorithm>
#include <ranges>

#include <fmt/format.h>

namespace trellis::analysis {
namespace {

bool says_yes_or_no(const Study& study, const Scores& scores) {
  return scores.metric.better == Better::higher && !scores.metric.split &&
         std::ranges::count(study.rankings().values, scores.metric.name) == 0 &&
         std::ranges::all_of(study.query().rows, [&](std::size_t row) {
           return scores[row] == 0 || scores[row] == 1 || std::isinf(scores[row]);
         });
}

const Axis& axis_named(const Study& study, const std::string& key) {
  require_known("parameter", key, study.results().parameter_keys());
  const auto found = std::ranges::find(study.axes(), key, &Axis::key);
  if (found == study.axes().end()) {
    throw InputError(fmt::format("the settings do not differ in {}", key));
  }
  return *found;
}

}  // namespace

Measure::Measure(const Study& study, const std::string& metric)
    : study_(&study), scores_(&study.scores(metric)), is_share_(says_yes_or_no(study, *scores_)) {}

ScoreStatistics Measure::of(std::size_t setting) const {
  ScoreStatistics found = study_->statistics(*scores_, setting);
  if (is_share_ && !std::isnan(found.median)) {
    const auto values = scores_->at(study_->settings()[setting]);
    found.mean =
        static_cast<double>(std::ranges::count(values, 1.0)) / static_cast<double>(values.size());
  }
  return found;
}

std::vector<Standing> standings(const Ranking& ranking) {
  std::vector<Standing> all(ranking.statistics.size());
  for (std::uint32_t problem = 0; problem < ranking.order.size(); ++problem) {
    for (std::uint32_t place = 0; place < ranking.order[problem].size(); ++place) {
      all[ranking.order[problem][place]] = {problem, place};
    }
  }
  return all;
}

std::string choosing_metric(const Study& study, const std::string& shown,
                            const std::string& ranking) {
  if (shown.empty()) {
    return ranking;
  }
  const Metric& metric = study.scores(shown).metric;
  const Split rows = study.scores(ranking).metric.split.value_or(Split::train);
  if (metric.split != Split::test || rows == Split::test) {
    return shown;
  }
  const std::string twin = study.on_split(metric, rows);
  return twin.empty() ? ranking : twin;
}

Preference::Preference(const Study& study, std::span<const Standing> standings,
                       const std::string& shown, Statistic statistic)
    : study_(&study), standings_(standings), statistic_(statistic) {
  for (const std::string& ranking : study.rankings().values) {
    measures_.emplace_back(study, choosing_metric(study, shown, ranking));
  }
}

const std::string& Preference::chosen_by(std::size_t setting) const {
  return measures_[study_->rankings().codes[setting]].scores().metric.name;
}

Preference::Key Preference::key(std::size_t setting) const {
  const double place = standings_[setting].place;
  if (statistic_ == Statistic::median && chosen_by(setting) == study_->rankings()[setting]) {
    return {0, 0, 0, place};
  }
  const Measure& measure = measures_[study_->rankings().codes[setting]];
  const Scores& scores = measure.scores();
  const auto runs = study_->settings()[setting];
  if (measure.is_share()) {
    const double share = measure.of(setting).mean;
    return {std::isnan(share) ? infinity : scores.cost(share), 0, 0, place};
  }
  if (statistic_ == Statistic::median && runs.size() > 1) {
    const auto [median, failures, mean] = scores.statistics(runs).sort_key;
    return {median, failures, mean, place};
  }
  // This is asked of every setting for every metric, and needs no quartiles.
  double sum = 0;
  double failures = 0;
  double count = 0;
  for (const std::size_t row : runs) {
    if (!scores.is_undefined(row)) {
      sum += scores.cost(scores[row]);
      failures += std::isinf(scores[row]) ? 1 : 0;
      ++count;
    }
  }
  return count > 0 ? Key{sum / count, failures / count, 0, place}
                   : Key{infinity, infinity, 0, place};
}

std::vector<std::size_t> Preference::leaders(const Partition& groups) const {
  std::vector<std::size_t> best = groups.firsts();
  std::vector<Key> keys(best.size(), {infinity, infinity, infinity, infinity});
  for (std::size_t setting = 0; setting < standings_.size(); ++setting) {
    const std::size_t group = groups.group_of(setting);
    if (const Key own = key(setting); own < keys[group]) {
      keys[group] = own;
      best[group] = setting;
    }
  }
  return best;
}

bool Preference::operator==(const Preference& other) const {
  const auto scores_of = [](const Measure& measure) { return &measure.scores(); };
  return statistic_ == other.statistic_ &&
         std::ranges::equal(measures_, other.measures_, {}, scores_of, scores_of);
}

std::vector<std::size_t> best_at_each(const Study& study, std::span<const Standing> standings,
                                      const Preference& preference, const Words& keys) {
  KeyColumn problems{.values = Words(study.problems().size())};
  std::ranges::transform(standings, std::back_inserter(problems.codes), &Standing::problem);
  Partition groups(standings.size());
  groups.refine(problems);
  std::vector<const Axis*> axes;
  for (const std::string& key : keys) {
    groups.refine(*axes.emplace_back(&axis_named(study, key)));
  }
  std::vector<std::size_t> best = preference.leaders(groups);
  std::erase_if(best, [&](std::size_t setting) {
    return std::ranges::any_of(axes, [&](const Axis* axis) { return (*axis)[setting].empty(); });
  });
  // Stable sorts, from the last key to the first, leave them in the order of all.
  for (const Axis* axis : axes | std::views::reverse) {
    std::ranges::stable_sort(best, {}, [&](std::size_t setting) { return axis->codes[setting]; });
  }
  return best;
}

}  // namespace trellis::analysis
