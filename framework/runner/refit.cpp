#include "runner/refit.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include <fmt/format.h>

#include "analysis/pruned.hpp"
#include "analysis/ranking.hpp"
#include "check/difference.hpp"
#include "runner/reproduction.hpp"

namespace trellis::runner {
namespace {

using analysis::Study;

/// For files that are older than the metric `best_epoch`: the best of the recorded epochs.
double best_recorded_epoch(const Results& results, std::size_t run) {
  const auto losses = results.trajectory("validation_loss", std::array{run});
  const auto lowest = std::ranges::min_element(
      losses, {}, [](double loss) { return std::isnan(loss) ? analysis::infinity : loss; });
  return results.epochs().at(lowest - losses.begin());
}

std::int64_t median_best_epoch(const Study& study, std::size_t setting) {
  const Results& results = study.results();
  const bool is_stored = std::ranges::count(study.metric_names(), "best_epoch") > 0;
  std::vector<double> epochs;
  for (const std::size_t run : study.settings()[setting]) {
    if (std::isfinite(study.ranking_scores(setting)[run])) {
      const double stored = is_stored ? study.scores("best_epoch").values[run] : analysis::no_value;
      epochs.push_back(std::isnan(stored) ? best_recorded_epoch(results, run) : stored);
    }
  }
  return std::llround(analysis::quartiles(epochs).median);
}

/// Whether the rows that chose the setting include some that its refitted runs are tested on.
bool has_seen_test_rows(const Study& study, std::size_t setting) {
  const Metric& metric = study.ranking_scores(setting).metric;
  return !study.on_split(metric, Split::test).empty() &&
         study.replicates().dependence(study.settings()[setting], Split::test).mixes_splits;
}

/// The best setting of each problem, and how long to train it.
class Chooser {
 public:
  Chooser(const Study& study, Listener& listener)
      : study_(study), results_(study.results()), listener_(listener) {
    for (const std::string& key : results_.parameter_keys()) {
      if (key != "seed" && key != "dataset.cv_fold" && is_replicate(results_.role(key))) {
        replicates_.push_back(results_.parameter(key));
      }
    }
    const analysis::Ranking ranking(study);
    bool is_optimistic = false;
    for (const auto& best_first : ranking.order) {
      const std::size_t best = best_first.front();
      add(best);
      const bool had_rivals = best_first.size() > 1 || !analysis::pruning_notice(results_).empty();
      is_optimistic |= had_rivals && has_seen_test_rows(study, best);
    }
    if (is_optimistic) {
      listener.note(
          "Warning: the setting was chosen on rows that other seeds or folds test on, so its test "
          "figure is optimistic. With `dataset.cv`, no test row takes part in the choice.\n");
    }
  }

  [[nodiscard]] Refit refit() const {
    const auto earlier = Refit::of(results_.attributes());
    Refit chosen;
    for (const auto& [cell, choice] : cells_) {
      chosen.cells.push_back(earlier ? earlier->cells.at(cell) : cell);
      chosen.lengths.push_back(earlier ? earlier->lengths.at(cell) : choice.length);
    }
    return chosen;
  }

  /// For each cell of `refit`, a row of the results.
  [[nodiscard]] std::vector<std::size_t> rows() const {
    std::vector<std::size_t> found;
    std::ranges::transform(cells_, std::back_inserter(found),
                           [](const auto& entry) { return entry.second.row; });
    return found;
  }

 private:
  struct Chosen {
    std::size_t row = 0;
    std::int64_t length = -1;
  };

  void add(std::size_t setting) {
    const auto runs = study_.settings()[setting];
    const analysis::Scores& scores = study_.ranking_scores(setting);
    const std::string problem = study_.describe(setting, true);
    const std::string subject = problem.empty() ? "" : " for " + problem;
    if (!study_.applies(scores, setting)) {
      throw InputError(fmt::format("no run measures {}{}", scores.metric.name, subject));
    }
    if (!scores.median_run(runs)) {
      throw InputError(
          fmt::format("every run{} diverged or failed, so there is no setting to refit", subject));
    }
    const bool stops_early = results_.settings(runs.front()).has("train.patience");
    const std::int64_t length = stops_early ? median_best_epoch(study_, setting) : -1;
    std::set<Words> seen;
    for (const std::size_t run : runs) {
      Words replicate;
      std::ranges::transform(replicates_, std::back_inserter(replicate),
                             [&](const KeyColumn& column) { return column[run]; });
      if (seen.insert(std::move(replicate)).second) {
        cells_[results_.place(run) / results_.planned_seeds()] = {run, length};
      }
    }

    if (const std::string name = study_.describe(setting, false); !name.empty()) {
      listener_.note(fmt::format("Best setting by {}{}: {}\n", scores.metric.name, subject, name));
    }
    if (stops_early) {
      listener_.note(
          fmt::format("Training for {}{}, the median of best_epoch{}\n",
                      counted(length, results_.unit() == "steps" ? "step" : "epoch"), subject,
                      length == 0 ? ": training never improved on the first weights" : ""));
    }
  }

  const Study& study_;
  const Results& results_;
  Listener& listener_;
  /// The keys that a refitted run still has one of.
  std::vector<KeyColumn> replicates_;
  std::map<std::size_t, Chosen> cells_;
};

/// Throws unless the plan's cells still are the settings and the data of those rows.
void require_same_cells(const Results& results, std::span<const std::size_t> rows,
                        const Plan& plan) {
  for (std::size_t cell = 0; cell < rows.size(); ++cell) {
    require_same_data(results, rows[cell], plan, cell * plan.grid().seeds.size());
    const Settings before = results.settings(rows[cell]);
    for (const KeyColumn& column : plan.grid().columns) {
      const bool is_changed_on_purpose = column.key == "train.epochs" ||
                                         column.key == "train.steps" || column.key == "train.watch";
      const bool names_file = column[cell].find('/') != std::string::npos;
      const bool is_label = column.role == Role::label;  // a variable may be spelt otherwise
      if (before.has(column.key) && !column[cell].empty() && !is_changed_on_purpose &&
          !names_file && !is_label && !before.is(column.key, column[cell])) {
        throw InputError(
            fmt::format("a plugin has changed since the run: {}; run the experiment again",
                        was_and_is(column.key, before.text(column.key), column[cell])));
      }
    }
  }
}

}  // namespace

RunOutcome refit(const Results& results, const analysis::Query& query, const Options& options) {
  if (Replay::of(results.attributes())) {
    throw InputError("this is one replayed run; refit the results that it came from");
  }
  const Study study(results, query);
  analysis::require_no_test_metric(study);
  for (const std::string& notice : analysis::partial_notice(results)) {
    options.listener->note(notice + '\n');
  }
  const Chooser chooser(study, *options.listener);
  const PlannedExperiment planned = plan_again(results, options, std::nullopt, chooser.refit());
  require_same_cells(results, chooser.rows(), planned.plan());

  Options reusing = options;
  if (analysis::is_refitted(results)) {
    reusing.reused_files.push_back(results.path());
  }
  const ResultsPlan plan(planned, results.path(), reusing,
                         std::filesystem::path(results.path()).replace_extension("refit.h5"));
  options.listener->note(planned.describe() + plan.describe_size());
  RunOutcome outcome{plan.output, plan.fill()};
  std::ranges::transform(plan.manifest.columns, std::back_inserter(outcome.varying_keys),
                         &KeyColumn::key);
  return outcome;
}

}  // namespace trellis::runner
