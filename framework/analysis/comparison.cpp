#include "analysis/comparison.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/cell.hpp"
#include "analysis/trajectories.hpp"
#include "analysis/undefined.hpp"

namespace trellis::analysis {
namespace {

constexpr std::size_t most_variants = 100;

const Axis& compared_axis(const Study& study) {
  const Query& query = study.query();
  const std::string& key = query.compared;
  Words rivals;
  for (const Axis& axis : study.axes()) {
    if (!axis.is_of_problem) {
      rivals.push_back(axis.key);
    }
  }
  const auto hint = rivals.empty() ? "" : fmt::format("; these vary: {}", fmt::join(rivals, ", "));
  if (key.empty()) {
    throw InputError("name with --by the parameter whose values compete" + hint);
  }
  require_known("parameter", key, study.results().parameter_keys());
  if (is_replicate(study.results().role(key))) {
    throw InputError(fmt::format(
        "{0} numbers the replicates that a comparison pairs; `trellis summary --by {0}` lists them",
        key));
  }
  if (study.results().role(key) == Role::loss && study.ranks_by_loss()) {
    throw InputError(
        "different losses cannot be compared by their own values; name a common measure, such as "
        "--metric test_accuracy or --metric test_rmse");
  }
  if (std::ranges::count(rivals, key) == 0) {
    throw InputError(fmt::format(
        "{} has one value for each dataset and loss, so there is nothing to compare{}", key, hint));
  }
  const Axis& axis = *std::ranges::find(study.axes(), key, &Axis::key);
  if (axis.values.size() > most_variants) {
    throw InputError(fmt::format("{} has {} values, and at most {} can be compared", key,
                                 axis.values.size(), most_variants));
  }
  return axis;
}

/// Infinite differences of opposite signs cancel, as failures on both sides are a tie.
double mean_difference(std::span<const double> differences) {
  const auto excess =
      std::ranges::count(differences, infinity) - std::ranges::count(differences, -infinity);
  double sum = excess == 0 ? 0 : static_cast<double>(excess) * infinity;
  for (const double difference : differences) {
    sum += std::isinf(difference) ? 0 : difference;
  }
  return sum / static_cast<double>(differences.size());
}

/// Tunes and tests the variants of one problem.
class VariantComparer : ProblemComparison {
 public:
  explicit VariantComparer(Comparison& comparison)
      : comparison_(&comparison), study_(&comparison.study) {}

  /// It has no variants if the metric does not apply to the problem.
  ProblemComparison compare(std::span<const std::size_t> settings) && {
    const Scores& ranking = study_->ranking_scores(settings.front());
    gather_variants(settings, ranking);
    if (variants.empty()) {
      return {};
    }
    choose_metrics(ranking);
    choose_tuning();
    std::ranges::for_each(variants, [this](Variant& variant) { tune(variant); });
    std::ranges::stable_sort(variants, {}, &Variant::sort_key);
    std::vector<double> medians(variants.size());
    std::ranges::transform(variants, medians.begin(), [](auto& of) { return of.sort_key.front(); });
    const auto ranks = average_ranks(medians);
    for (std::size_t first = 0; first < variants.size(); ++first) {
      variants[first].rank = ranks[first];
      for (std::size_t second = first + 1; second < variants.size(); ++second) {
        pairs.push_back(test_pair(first, second));
      }
    }
    return std::move(*this);
  }

 private:
  /// Those that the metric applies to. The others are noted.
  void gather_variants(std::span<const std::size_t> settings, const Scores& ranking) {
    const Axis& compared = *comparison_->compared;
    std::map<std::uint32_t, Variant> by_value;
    bool is_undefined = false;
    for (const std::size_t setting : settings) {
      Variant& variant = by_value[compared.codes[setting]];
      if (study_->settings()[setting].empty()) {
        variant.candidates.push_back(setting);
        continue;
      }
      is_undefined |=
          study_->applies(ranking, setting) && ranking.is_undefined(study_->settings()[setting]);
      if (study_->applies(ranking, setting) && !ranking.is_undefined(study_->settings()[setting])) {
        variant.candidates.push_back(setting);
        variant.survivors.push_back(setting);
        std::ranges::copy(study_->settings()[setting], std::back_inserter(rows_));
      }
    }
    Words lacking;
    Words pruned;
    for (auto& [code, variant] : by_value) {
      if (variant.survivors.empty() && !variant.candidates.empty()) {
        pruned.push_back(short_numeral(compared.values[code]));
      } else if (variant.survivors.empty()) {
        lacking.push_back(compared.values[code]);
      } else {
        variants.push_back(std::move(variant));
      }
    }
    if (!pruned.empty()) {
      const std::string problem = study_->describe(settings.front(), true);
      comparison_->notes.push_back(fmt::format(
          "Halving pruned every setting with {} = {}{}, which is left out.", compared.key,
          fmt::join(pruned, " or "), problem.empty() ? "" : " for " + problem));
    }
    if (!lacking.empty()) {
      Words subject{study_->describe(settings.front(), true)};
      if (!variants.empty()) {
        subject.push_back(fmt::format("{} = {}", compared.key, fmt::join(lacking, " or ")));
      }
      std::erase(subject, "");
      comparison_->notes.push_back(fmt::format(
          "{} {} {}, which is left out.", ranking.metric.name,
          is_undefined ? "is undefined for" : "does not apply to", fmt::join(subject, ", ")));
    }
  }

  /// The same quantity on `split` if these runs measure it, else `otherwise`.
  const Scores* on_split_or(const Metric& metric, Split split, const Scores* otherwise) const {
    const std::string name = study_->on_split(metric, split);
    return !name.empty() && study_->scores(name).is_measured(rows_) ? &study_->scores(name)
                                                                    : otherwise;
  }

  /// Test data is reported where there is validation data. It chooses no setting, unless it is a
  /// held-out fold that stands in for validation data.
  void choose_metrics(const Scores& ranking) {
    reported = comparison_->costs.empty() ? &ranking : &study_->scores(comparison_->costs.front());
    if (study_->query().metric.empty() && reported->metric.split == Split::validation) {
      reported = on_split_or(reported->metric, Split::test, reported);
    }
    for (const Variant& variant : variants) {
      // Partial results may hold only some replicates of a setting.
      const std::size_t fullest = std::ranges::max(variant.survivors, {}, [&](std::size_t setting) {
        return study_->settings()[setting].size();
      });
      // Where the variants differ in their data, the one that shares the most rows sets the test.
      dependence = std::ranges::max(
          study_->replicates().dependence(study_->settings()[fullest], reported->metric.split),
          dependence, {},
          [](auto& of) { return std::tuple(of.rows, of.overlap, of.mixes_splits); });
    }
    tuned_on = reported;
    if (const Metric& metric = reported->metric; metric.split == Split::test) {
      tuned_on =
          dependence.is_cross_validated ? reported : on_split_or(metric, Split::train, reported);
      tuned_on = on_split_or(metric, Split::validation, tuned_on);
    }
  }

  void choose_tuning() {
    const auto budget = [](const Variant& variant) { return variant.candidates.size(); };
    const auto [least, most] = std::ranges::minmax_element(variants, {}, budget);
    // A run's luck shows in its validation and its test figure alike, so on shared seeds the
    // variant with many more tries would win by chance too often.
    const bool may_share_seeds = budget(*most) <= 2 * budget(*least);
    if (budget(*most) == 1) {
      tuning = Tuning::none;
    } else if (tuned_on != reported && dependence.mixes_splits) {
      tuning = Tuning::each_replicate;
    } else if (tuned_on != reported && tuned_on->metric.split == Split::validation &&
               may_share_seeds) {
      tuning = Tuning::validation;
    } else if (is_resampled()) {  // halves that share their rows would share their luck
      tuning = Tuning::reported_rows;
    } else {
      const auto units = dependence.units->groups_of(rows_);
      tuning = units.size() > 1 ? Tuning::halves : Tuning::one_run;
      second_half_ = units[units.size() / 2];
    }
  }

  [[nodiscard]] std::vector<std::size_t> rows_for(std::size_t setting, bool is_for_tuning) const {
    std::vector rows(study_->settings()[setting].begin(), study_->settings()[setting].end());
    std::erase_if(rows, [&](std::size_t row) {
      return tuning == Tuning::halves &&
             (dependence.units->group_of(row) < second_half_) != is_for_tuning;
    });
    return rows;
  }

  void choose_for_all_replicates(Variant& variant) const {
    // Halving may leave a setting only some outer folds, and those could be the easy ones.
    const bool prefers_more_runs = is_halved(study_->results().attributes());
    std::tuple best{std::ptrdiff_t{0}, ScoreStatistics{}.sort_key, variant.survivors.front()};
    for (const std::size_t setting : variant.survivors) {
      const auto rows = rows_for(setting, true);
      const std::ptrdiff_t lack = prefers_more_runs ? -std::ssize(rows) : 0;
      best = std::min(best, {lack, tuned_on->statistics(rows).sort_key, setting});
      variant.tuning_runs += rows.size();
    }
    variant.setting = std::get<2>(best);
    variant.rows = rows_for(variant.setting, false);
    variant.times_chosen = variant.rows.size();
  }

  /// The inner folds and the seeds of an outer fold choose together, and for that fold alone.
  void choose_in_each_outer_fold(Variant& variant) const {
    using Rows = std::vector<std::size_t>;
    std::map<std::size_t, std::tuple<std::array<double, 3>, std::size_t, Rows>> choices;
    for (const std::size_t setting : variant.survivors) {
      std::map<std::size_t, Rows> folds;
      for (const std::size_t row : study_->settings()[setting]) {
        folds[study_->replicates().outer_folds().group_of(row)].push_back(row);
        ++variant.tuning_runs;
      }
      for (const auto& [fold, rows] : folds) {
        const std::tuple own{tuned_on->statistics(rows).sort_key, setting, rows};
        auto& best = choices.try_emplace(fold, own).first->second;
        best = std::min(best, own);
      }
    }
    std::map<std::size_t, std::size_t> counts;
    for (const auto& [fold, choice] : choices) {
      std::ranges::copy(std::get<Rows>(choice), std::back_inserter(variant.rows));
      ++counts[std::get<1>(choice)];
    }
    show_commonest(counts, variant);
  }

  static void show_commonest(const std::map<std::size_t, std::size_t>& counts, Variant& variant) {
    std::tie(variant.setting, variant.times_chosen) =
        *std::ranges::max_element(counts, {}, [](const auto& count) { return count.second; });
  }

  void choose_in_each_replicate(Variant& variant) const {
    // On few rows accuracies often tie, and the loss on the same rows decides.
    const auto& metrics = study_->results().metrics();
    const auto loss = std::ranges::find(metrics, Metric::Role::loss, &Metric::role);
    const Scores& tie_break =
        *(loss == metrics.end() ? tuned_on : on_split_or(*loss, *tuned_on->metric.split, tuned_on));
    std::map<std::size_t, std::tuple<double, double, std::size_t, std::size_t>> choices;
    for (const std::size_t setting : variant.survivors) {
      for (const std::size_t row : study_->settings()[setting]) {
        const std::tuple own{tuned_on->cost((*tuned_on)[row]), tie_break.cost(tie_break[row]),
                             setting, row};
        auto& best =
            choices.try_emplace(study_->replicates().all().group_of(row), own).first->second;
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
    show_commonest(counts, variant);
  }

  void tune(Variant& variant) const {
    if (tuning == Tuning::each_replicate && dependence.is_nested) {
      choose_in_each_outer_fold(variant);
    } else if (tuning == Tuning::each_replicate) {
      choose_in_each_replicate(variant);
    } else {
      choose_for_all_replicates(variant);
    }
    std::erase_if(variant.rows, [&](std::size_t row) { return reported->is_undefined(row); });
    variant.tuning_runs = variant.candidates.size() > 1 ? variant.tuning_runs : 0;
    static_cast<ScoreStatistics&>(variant) = reported->statistics(variant.rows);
    variant.interval = study_->replicates().median_interval(*reported, variant.rows);
  }

  [[nodiscard]] VariantPair test_pair(std::size_t first, std::size_t second) const {
    const Scores& scores = *reported;
    Replicates& replicates = study_->replicates();
    std::map<std::size_t, double> of_first;
    for (const std::size_t row : variants[first].rows) {
      of_first[replicates.all().group_of(row)] = scores[row];
    }
    std::map<std::size_t, std::vector<double>> units;
    std::size_t count = 0;
    double wins = 0;
    for (const std::size_t row : variants[second].rows) {
      if (const auto own = of_first.find(replicates.all().group_of(row)); own != of_first.end()) {
        // Two failures are a tie.
        const double difference = own->second == scores[row] ? 0 : own->second - scores[row];
        units[dependence.units->group_of(row)].push_back(difference);
        wins += difference == 0 ? 0.5 : static_cast<double>(scores.cost(difference) < 0);
        ++count;
      }
    }
    std::vector<double> differences(units.size());
    std::ranges::transform(units, differences.begin(),
                           [](const auto& unit) { return mean_difference(unit.second); });
    // Selection makes both optimistic, but only the first one's luck could make it win.
    const auto tries = tuning == Tuning::reported_rows ? variants[first].candidates.size() : 1;
    const PairedTest test =
        is_resampled() ? corrected_t_test(std::move(differences), dependence.overlap, count, tries)
                       : signed_rank_test(std::move(differences));
    VariantPair pair{test, first, second, count, wins / static_cast<double>(count)};
    pair.units = units.size();
    pair.favours_first = test.leans_negative == (scores.metric.better == Better::lower);
    return pair;
  }

  Comparison* comparison_;
  const Study* study_;
  /// The runs of all variants.
  std::vector<std::size_t> rows_;
  /// With `Tuning::halves`, the first unit that is reported.
  std::size_t second_half_ = 0;
};

/// Every test that the user sees is one family, over all problems.
void name_winners(std::vector<ProblemComparison>& problems) {
  std::vector<double> p_values;
  for (const ProblemComparison& problem : problems) {
    std::ranges::transform(problem.pairs, std::back_inserter(p_values), &VariantPair::p);
  }
  const auto corrected = holm(p_values);
  auto next = corrected.begin();
  for (ProblemComparison& problem : problems) {
    for (VariantPair& pair : problem.pairs) {
      pair.corrected_p = *next++;
    }
    problem.variants.front().is_winner =
        !problem.pairs.empty() &&
        std::ranges::all_of(problem.pairs_of_best(), &VariantPair::is_won_by_first);
  }
}

}  // namespace

Comparison::Comparison(const Results& results, const Query& query, std::optional<double> race_to)
    : study(results, query, Study::Pruned::without_runs),
      compared(&compared_axis(study)),
      target(race_to),
      costs(target ? add_costs_to_target(study, *target) : Words{}),
      notes(partial_notice(results)) {
  if (is_halved(results.attributes()) && !compared->is_choice && compared->role != Role::data) {
    notes.push_back(fmt::format(
        "The values of {} competed in halving, so those that start slowly are at a disadvantage; "
        "give each a labelled section to halve it on its own.",
        compared->key));
  }
  for (std::size_t problem = 0; problem < study.problems().size(); ++problem) {
    problems.push_back(VariantComparer(*this).compare(study.problems()[problem]));
  }
  std::erase_if(problems, [](const ProblemComparison& it) { return it.variants.empty(); });
  const auto mixes_splits = [](const ProblemComparison& it) { return it.dependence.mixes_splits; };
  if (is_halved(results.attributes()) && std::ranges::any_of(problems, mixes_splits)) {
    notes.emplace_back(
        "Halving chose settings on rows that other seeds or folds test on, so the figures are "
        "optimistic. With `dataset.cv`, no test row takes part in the choice.");
  }
  if (problems.empty()) {
    const Scores& scores = study.ranking_scores(0);
    throw InputError(fmt::format(study.applies(scores, 0)
                                     ? fmt::runtime("{} is undefined for these runs")
                                     : fmt::runtime("{} does not apply to any of these runs"),
                                 scores.metric.name));
  }
  std::ranges::move(undefined_notes(results, query.rows), std::back_inserter(notes));
  name_winners(problems);
}

}  // namespace trellis::analysis
