#include "analysis/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <tuple>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/trajectories.hpp"

namespace trellis::analysis {
namespace {

constexpr std::size_t most_variants = 100;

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

/// The differences between the paired runs of one unit of a test.
struct UnitDifference {
  double finite_sum = 0;
  /// The infinite ones above zero, less those below.
  double infinities = 0;
  double pairs = 0;

  void add(double difference) {
    (std::isinf(difference) ? infinities : finite_sum) +=
        std::isinf(difference) ? std::copysign(1.0, difference) : difference;
    ++pairs;
  }
  [[nodiscard]] double mean() const {
    return infinities == 0 ? finite_sum / pairs : infinities * infinity;
  }
};

class Referee {
 public:
  Referee(Comparison& comparison, const Question& question)
      : comparison_(&comparison),
        study_(&comparison.study),
        is_users_metric_(!question.metric.empty()),
        replicates_(&comparison.replicates) {}

  /// Nothing if the metric does not apply to the problem.
  std::optional<Contest> judge(std::size_t problem) {
    const auto candidates = gather_candidates(problem);
    if (candidates.empty()) {
      return std::nullopt;
    }
    Contest contest;
    choose_metrics(contest, study_->ranking_of_problem(problem));
    for (const auto& settings : candidates) {
      add_dependence(contest, settings);
    }
    const auto [least, most] = std::ranges::minmax_element(
        candidates, {}, [](const auto& settings) { return settings.size(); });
    if (most->size() > 1) {
      // A run's luck shows in its validation and its test figure alike, so on shared seeds the
      // variant with many more tries would win by chance too often.
      choose_tuning(contest, most->size() <= 2 * least->size());
    }
    for (const auto& settings : candidates) {
      contest.variants.push_back(tune(contest, settings));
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

  /// The settings of each variant that the metric applies to. The other variants are noted.
  std::vector<std::vector<std::size_t>> gather_candidates(std::size_t problem) {
    const Scores& ranking = scores(study_->ranking_of_problem(problem));
    const Axis& compared = *comparison_->compared;
    std::map<std::uint32_t, std::vector<std::size_t>> by_value;
    rows_.clear();
    for (const std::size_t setting : study_->problems()[problem]) {
      auto& settings = by_value[compared.codes[setting]];
      if (ranking.applies_to(setting)) {
        settings.push_back(setting);
        std::ranges::copy(study_->settings()[setting], std::back_inserter(rows_));
      }
    }
    std::vector<std::vector<std::size_t>> candidates;
    Words lacking;
    for (auto& [code, settings] : by_value) {
      if (settings.empty()) {
        lacking.push_back(compared.values[code]);
      } else {
        candidates.push_back(std::move(settings));
      }
    }
    if (!lacking.empty()) {
      Words subject{study_->describe(study_->problems()[problem].front(), true)};
      if (!candidates.empty()) {
        subject.push_back(fmt::format("{} = {}", compared.key, fmt::join(lacking, " or ")));
      }
      std::erase(subject, "");
      comparison_->omissions.push_back(fmt::format("{} does not apply to {}, which is left out.",
                                                   ranking.metric().name,
                                                   fmt::join(subject, ", ")));
    }
    return candidates;
  }

  /// Test data is reported where there is validation data. It chooses no setting, unless it is a
  /// held-out fold that stands in for validation data.
  void choose_metrics(Contest& contest, const std::string& ranking) {
    contest.metric = comparison_->costs.empty() ? ranking : comparison_->costs.front();
    if (!is_users_metric_ && is_on_split(contest.metric, Split::validation) &&
        is_measured(on_split(ranking, Split::test))) {
      contest.metric = on_split(ranking, Split::test);
    }
    contest.split = split_of(comparison_->costs.empty() ? contest.metric : ranking);
    contest.tuning_metric = contest.metric;
    if (is_on_split(contest.metric, Split::test)) {
      for (const Split split : {Split::train, Split::validation}) {
        if (is_measured(on_split(contest.metric, split))) {
          contest.tuning_metric = on_split(contest.metric, split);
        }
      }
    }
  }

  /// Where the variants differ in their data, the one whose replicates share the most sets the
  /// test.
  void add_dependence(Contest& contest, std::span<const std::size_t> settings) {
    // Partial results may hold only some replicates of a setting.
    const std::size_t fullest = *std::ranges::max_element(
        settings, {}, [&](std::size_t setting) { return study_->settings()[setting].size(); });
    const Dependence own = replicates_->dependence(study_->settings()[fullest], contest.split);
    const auto order = [](const Dependence& of) {
      return std::tuple(of.units != nullptr, of.rows, of.overlap, of.mixes_splits);
    };
    contest.dependence = std::ranges::max(contest.dependence, own, {}, order);
    if (is_on_split(study_->own_rankings()[fullest], Split::test)) {
      contest.tuning_metric = contest.metric;
    }
  }

  void choose_tuning(Contest& contest, bool may_share_seeds) {
    const bool has_rows_to_tune_on = contest.tuning_metric != contest.metric;
    if (contest.dependence.mixes_splits && has_rows_to_tune_on) {
      contest.tuning = Contest::Tuning::each_replicate;
      return;
    }
    if (may_share_seeds && has_rows_to_tune_on &&
        is_on_split(contest.tuning_metric, Split::validation)) {
      contest.tuning = Contest::Tuning::validation;
      return;
    }
    contest.tuning = Contest::Tuning::in_sample;
    // Halves that share their rows would share their luck.
    if (contest.is_resampled()) {
      return;
    }
    if (const auto units = contest.dependence.units->groups_of(rows_); units.size() > 1) {
      contest.tuning = Contest::Tuning::halves;
      second_half_ = units[units.size() / 2];
    }
  }

  [[nodiscard]] std::vector<std::size_t> rows_for(const Contest& contest, std::size_t setting,
                                                  bool is_for_tuning) const {
    std::vector<std::size_t> rows;
    for (const std::size_t row : study_->settings()[setting]) {
      if (contest.tuning != Contest::Tuning::halves ||
          (contest.dependence.units->group_of(row) < second_half_) == is_for_tuning) {
        rows.push_back(row);
      }
    }
    return rows;
  }

  void choose_for_all_replicates(const Contest& contest, Variant& variant) {
    const Scores& tuning = scores(contest.tuning_metric);
    std::optional<std::array<double, 3>> best;
    for (const std::size_t setting : variant.candidates) {
      const auto rows = rows_for(contest, setting, true);
      const auto key = tuning.sort_key(tuning.spread(rows), rows.size());
      if (!best || key < *best) {
        best = key;
        variant.setting = setting;
      }
      variant.tuning_runs += rows.size();
    }
    variant.rows = rows_for(contest, variant.setting, false);
    variant.times_chosen = variant.rows.size();
  }

  void choose_in_each_replicate(const Contest& contest, Variant& variant) {
    const Scores& tuning = scores(contest.tuning_metric);
    // On few rows accuracies often tie, and the loss on the same rows decides.
    const std::string loss = on_split("train_loss", *split_of(contest.tuning_metric));
    const Scores& tie_break = is_measured(loss) ? scores(loss) : tuning;
    using Choice = std::tuple<double, double, std::size_t, std::size_t>;
    std::map<std::size_t, Choice> choices;
    for (const std::size_t setting : variant.candidates) {
      for (const std::size_t row : study_->settings()[setting]) {
        const Choice own{tuning.cost(tuning[row]), tie_break.cost(tie_break[row]), setting, row};
        Choice& best = choices.try_emplace(replicates_->all().group_of(row), own).first->second;
        best = std::min(best, own);
        ++variant.tuning_runs;
      }
    }
    std::map<std::size_t, std::size_t> counts;
    for (const auto& [replicate, choice] : choices) {
      const auto [score, loss_score, setting, row] = choice;
      variant.rows.push_back(row);
      ++counts[setting];
    }
    std::tie(variant.setting, variant.times_chosen) =
        *std::ranges::max_element(counts, {}, [](const auto& count) { return count.second; });
  }

  Variant tune(const Contest& contest, std::vector<std::size_t> candidates) {
    Variant variant{.candidates = std::move(candidates)};
    if (contest.tuning == Contest::Tuning::each_replicate) {
      choose_in_each_replicate(contest, variant);
    } else {
      choose_for_all_replicates(contest, variant);
    }
    variant.tuning_runs = variant.candidates.size() > 1 ? variant.tuning_runs : 0;
    variant.spread = scores(contest.metric).spread(variant.rows);
    auto values = scores(contest.metric).at(variant.rows);
    std::sort(values.begin(), values.end());
    variant.interval = replicates_->median_interval(values, variant.rows, contest.split);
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
    const Partition& replicates = replicates_->all();
    std::map<std::size_t, double> of_first;
    for (const std::size_t row : contest.variants[first].rows) {
      of_first[replicates.group_of(row)] = reported[row];
    }
    Duel result{first, second};
    std::map<std::size_t, UnitDifference> units;
    double wins = 0;
    for (const std::size_t row : contest.variants[second].rows) {
      if (const auto own = of_first.find(replicates.group_of(row)); own != of_first.end()) {
        // Two failures are a tie.
        const double difference = own->second == reported[row] ? 0 : own->second - reported[row];
        units[contest.dependence.units->group_of(row)].add(difference);
        wins += difference == 0 ? 0.5 : static_cast<double>(reported.cost(difference) < 0);
        ++result.pairs;
      }
    }
    std::vector<double> differences;
    differences.reserve(units.size());
    for (const auto& [unit, difference] : units) {
      differences.push_back(difference.mean());
    }
    // Having been chosen flatters both, but only the first one's luck could make it win.
    const bool is_flattered = contest.tuning == Contest::Tuning::in_sample;
    result.test =
        contest.is_resampled()
            ? corrected_t_test(std::move(differences), contest.dependence.overlap, result.pairs,
                               is_flattered ? contest.variants[first].candidates.size() : 1)
            : signed_rank_test(std::move(differences), bootstrap_);
    result.probability_better = wins / static_cast<double>(result.pairs);
    result.favours_first =
        result.test.leans_negative == (reported.metric().better == Better::lower);
    return result;
  }

  Comparison* comparison_;
  const Study* study_;
  bool is_users_metric_;
  Replicates* replicates_;
  MedianBootstrap bootstrap_;
  /// Of the problem in hand: its runs, and the first unit of the half that is reported.
  std::vector<std::size_t> rows_;
  std::size_t second_half_ = 0;
};

/// Every test that the user sees is one family, over all problems.
void correct_p_values(std::vector<Contest>& contests) {
  std::vector<double> p_values;
  for (const Contest& contest : contests) {
    for (const Duel& duel : contest.duels) {
      p_values.push_back(duel.test.p);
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
      replicates(results),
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
    if (auto contest = referee.judge(problem)) {
      contests.push_back(std::move(*contest));
    }
  }
  if (contests.empty()) {
    throw InputError(fmt::format("{} does not apply to any of these runs", question.metric));
  }
  correct_p_values(contests);
}

}  // namespace trellis::analysis
