#include "analysis/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/trajectories.hpp"

namespace trellis::analysis {
namespace {

constexpr std::size_t most_variants = 100;

/// Numbers the seeds, and the replicates, of all rows.
struct Replicates {
  explicit Replicates(const Results& results) : seeds(results.rows()), all(results.rows()) {
    for (const std::string& key : results.parameter_keys()) {
      if (is_replicate_key(key)) {
        all.refine(results.parameter(key));
      }
      if (key == "seed") {
        seeds = all;
      }
    }
  }

  Partition seeds;
  Partition all;
};

/// The end of a refusal: the keys that could be compared.
std::string rival_keys(const Study& study) {
  std::vector<std::string> keys;
  for (const Axis& axis : study.axes()) {
    if (!axis.is_of_problem) {
      keys.push_back(axis.key);
    }
  }
  return keys.empty() ? "" : fmt::format("; these vary: {}", fmt::join(keys, ", "));
}

const Axis& compared_axis(const Study& study, const Question& question) {
  const std::string& key = question.compared;
  if (key.empty()) {
    throw InputError("name with --by the parameter whose values compete" + rival_keys(study));
  }
  require_known("parameter", key, study.results().parameter_keys());
  if (is_replicate_key(key)) {
    throw InputError(fmt::format(
        "{0} numbers the replicates that a comparison pairs; `trellis summary --by {0}` lists them",
        key));
  }
  if (is_loss_key(key) && (question.metric.empty() || is_loss_metric(question.metric))) {
    throw InputError(
        "different losses cannot be compared by their own values; name a common measure, such as "
        "--metric test_accuracy or --metric test_rmse");
  }
  const auto axis = std::ranges::find(study.axes(), key, &Axis::key);
  if (axis == study.axes().end() || axis->is_of_problem) {
    throw InputError(
        fmt::format("{} has one value for each dataset and loss, so there is nothing to compare{}",
                    key, rival_keys(study)));
  }
  if (axis->values.size() > most_variants) {
    throw InputError(fmt::format("{} has {} values, and at most {} can be compared", key,
                                 axis->values.size(), most_variants));
  }
  return *axis;
}

class Referee {
 public:
  Referee(Comparison& comparison, const Question& question)
      : comparison_(&comparison),
        study_(&comparison.study),
        is_users_metric_(!question.metric.empty()),
        replicates_(study_->results()) {}

  Contest judge(std::size_t problem) {
    Contest contest;
    std::map<std::uint32_t, std::vector<std::size_t>> candidates;
    rows_.clear();
    for (const std::size_t setting : study_->problems()[problem]) {
      candidates[comparison_->compared->codes[setting]].push_back(setting);
      const auto rows = study_->settings()[setting];
      rows_.insert(rows_.end(), rows.begin(), rows.end());
    }
    choose_metrics(contest, study_->ranking_of_problem(problem));
    if (candidates.size() < study_->problems()[problem].size()) {
      const auto [least, most] = std::minmax_element(
          candidates.begin(), candidates.end(),
          [](const auto& a, const auto& b) { return a.second.size() < b.second.size(); });
      // A run's luck shows in its validation and its test figure alike, so on shared seeds the
      // variant with many more tries would win by chance too often.
      choose_tuning(contest, most->second.size() <= 2 * least->second.size());
    }
    for (auto& [code, settings] : candidates) {
      contest.variants.push_back(tune(contest, std::move(settings)));
    }
    rank(contest);
    for (std::size_t first = 0; first < contest.variants.size(); ++first) {
      for (std::size_t second = first + 1; second < contest.variants.size(); ++second) {
        contest.duels.push_back(duel(contest, first, second));
      }
    }
    return contest;
  }

 private:
  const Scores& scores(const std::string& metric) { return comparison_->book[metric]; }

  bool is_measured(const std::string& metric) {
    return has_metric(study_->results(), metric) && scores(metric).is_measured(rows_);
  }

  /// Test data is reported where there is validation data, and never chooses a setting.
  void choose_metrics(Contest& contest, const std::string& ranking) {
    contest.metric = comparison_->costs.empty() ? ranking : comparison_->costs.front();
    if (!is_users_metric_ && is_on_split(contest.metric, Split::validation) &&
        is_measured(on_split(ranking, Split::test))) {
      contest.metric = on_split(ranking, Split::test);
    }
    contest.tuning_metric = contest.metric;
    if (is_on_split(contest.metric, Split::test)) {
      for (const Split split : {Split::train, Split::validation}) {
        if (is_measured(on_split(contest.metric, split))) {
          contest.tuning_metric = on_split(contest.metric, split);
        }
      }
    }
  }

  void choose_tuning(Contest& contest, bool may_share_seeds) {
    if (may_share_seeds && contest.tuning_metric != contest.metric &&
        is_on_split(contest.tuning_metric, Split::validation)) {
      contest.tuning = Contest::Tuning::validation;
      return;
    }
    contest.tuning = Contest::Tuning::in_sample;
    for (const Partition* unit : {&replicates_.seeds, &replicates_.all}) {
      std::vector<std::size_t> numbers;
      numbers.reserve(rows_.size());
      for (const std::size_t row : rows_) {
        numbers.push_back(unit->group_of(row));
      }
      std::sort(numbers.begin(), numbers.end());
      numbers.erase(std::unique(numbers.begin(), numbers.end()), numbers.end());
      if (numbers.size() > 1) {
        contest.tuning = Contest::Tuning::halves;
        halved_ = unit;
        second_half_ = numbers[numbers.size() / 2];
        return;
      }
    }
  }

  [[nodiscard]] std::vector<std::size_t> rows_for(const Contest& contest, std::size_t setting,
                                                  bool is_for_tuning) const {
    std::vector<std::size_t> rows;
    for (const std::size_t row : study_->settings()[setting]) {
      if (contest.tuning != Contest::Tuning::halves ||
          (halved_->group_of(row) < second_half_) == is_for_tuning) {
        rows.push_back(row);
      }
    }
    return rows;
  }

  Variant tune(const Contest& contest, std::vector<std::size_t> candidates) {
    Variant variant{.candidates = std::move(candidates)};
    const Scores& tuning = scores(contest.tuning_metric);
    std::optional<std::array<double, 3>> best;
    for (const std::size_t setting : variant.candidates) {
      const auto rows = rows_for(contest, setting, true);
      const auto key = tuning.sort_key(tuning.spread(rows), rows.size());
      if (!best || key < *best) {
        best = key;
        variant.setting = setting;
      }
      variant.tuning_runs += variant.candidates.size() > 1 ? rows.size() : 0;
    }
    variant.rows = rows_for(contest, variant.setting, false);
    variant.spread = scores(contest.metric).spread(variant.rows);
    auto values = scores(contest.metric).at(variant.rows);
    std::sort(values.begin(), values.end());
    variant.interval = bootstrap_(values);
    return variant;
  }

  void rank(Contest& contest) {
    const Scores& reported = scores(contest.metric);
    const auto key = [&](const Variant& of) {
      return reported.sort_key(of.spread, of.rows.size());
    };
    std::stable_sort(contest.variants.begin(), contest.variants.end(),
                     [&](const Variant& a, const Variant& b) { return key(a) < key(b); });
    std::vector<double> medians;
    medians.reserve(contest.variants.size());
    for (const Variant& variant : contest.variants) {
      medians.push_back(key(variant).front());
    }
    const auto ranks = average_ranks(medians);
    for (std::size_t place = 0; place < ranks.size(); ++place) {
      contest.variants[place].rank = ranks[place];
    }
  }

  Duel duel(const Contest& contest, std::size_t first, std::size_t second) {
    const Scores& reported = scores(contest.metric);
    std::map<std::size_t, double> of_first;
    for (const std::size_t row : contest.variants[first].rows) {
      of_first[replicates_.all.group_of(row)] = reported[row];
    }
    std::vector<double> differences;
    double wins = 0;
    for (const std::size_t row : contest.variants[second].rows) {
      if (const auto own = of_first.find(replicates_.all.group_of(row)); own != of_first.end()) {
        // Two failures are a tie.
        const bool is_tie = own->second == reported[row];
        differences.push_back(is_tie ? 0 : own->second - reported[row]);
        wins += is_tie ? 0.5 : static_cast<double>(reported.cost(differences.back()) < 0);
      }
    }
    Duel result{first, second, differences.size()};
    result.difference = quartiles(differences).median;
    std::sort(differences.begin(), differences.end());
    result.interval = bootstrap_(differences);
    result.probability_better = wins / static_cast<double>(differences.size());
    if (differences.size() > 1) {
      const SignedRankTest test = signed_rank_test(differences);
      result.p = test.p;
      result.favours_first = test.leans_negative == (reported.metric().better == Better::lower);
    }
    return result;
  }

  Comparison* comparison_;
  const Study* study_;
  bool is_users_metric_;
  Replicates replicates_;
  MedianBootstrap bootstrap_;
  /// Of the problem in hand: its runs, and where its replicates are cut in two.
  std::vector<std::size_t> rows_;
  const Partition* halved_ = nullptr;
  std::size_t second_half_ = 0;
};

/// Every test that the user sees is one family, over all problems.
void correct_p_values(std::vector<Contest>& contests) {
  std::vector<double> p_values;
  for (const Contest& contest : contests) {
    for (const Duel& duel : contest.duels) {
      p_values.push_back(duel.p);
    }
  }
  const auto corrected = holm(p_values);
  auto next = corrected.begin();
  for (Contest& contest : contests) {
    for (Duel& duel : contest.duels) {
      duel.corrected_p = *next++;
    }
  }
}

}  // namespace

bool Contest::has_winner() const {
  const auto own = duels_of_best();
  return !own.empty() && std::all_of(own.begin(), own.end(), std::mem_fn(&Duel::is_won_by_first));
}

Comparison::Comparison(const Results& results, const Question& question,
                       std::optional<double> race_to)
    : study(results, question),
      book(study),
      compared(&compared_axis(study, question)),
      target(race_to) {
  if (target) {
    const auto& metrics = study.rankings().values;
    if (metrics.size() > 1) {
      throw InputError(fmt::format("say with --metric whether the target is for {}",
                                   fmt::join(metrics, " or ")));
    }
    costs = add_costs_to_target(study, book, metrics.front(), *target, question.rows);
  }
  Referee referee(*this, question);
  for (std::size_t problem = 0; problem < study.problems().size(); ++problem) {
    contests.push_back(referee.judge(problem));
  }
  correct_p_values(contests);
}

}  // namespace trellis::analysis
