#pragma once

#include <map>
#include <optional>

#include <trellis/parameter.hpp>

#include "analysis/replicates.hpp"

namespace trellis::analysis {

/// What the user asks of a results file.
struct Query {
  /// The runs to look at, ascending.
  std::vector<std::size_t> rows;
  /// The metric that ranks, if not each run's own.
  std::string metric;
  /// If given, runs that agree in these keys are one setting.
  std::vector<std::string> pooled_by;
  /// If given, this key does not separate problems even if it is the dataset's or the loss's.
  std::string compared;
  /// Each value of these keys is a problem of its own, and so is not tuned over.
  std::vector<std::string> each;
  /// What a race to a target counts, if not the unit of the runs: a cost, or `seconds`.
  std::string cost;
  /// If known, the only parameters that vary, so that the others need not be read.
  std::optional<std::vector<std::string>> varying_keys;
};

/// A parameter that varies, with a row a setting.
struct Axis : KeyColumn {
  /// Whether each problem has one value of it.
  bool is_of_problem = false;
  /// Whether the other axes tell the settings apart without it.
  bool is_implied = false;
};

/// Runs grouped into settings, whose runs are replicates, and settings into problems: a dataset
/// with a loss and a ranking metric. Settings are ranked and tuned only within a problem. Each
/// outer fold of nested cross-validation is one too, except in a comparison, which pairs the folds.
class Study {
 public:
  /// What becomes of a setting that halving has pruned.
  enum class Pruned { left_out, without_runs };

  /// It refers to the results, which must outlive it. Throws an InputError if all runs are pruned.
  Study(const Results& results, const Query& asked, Pruned pruned = Pruned::left_out);

  [[nodiscard]] const Results& results() const { return *results_; }
  /// Without the rows of pruned settings, if those are left out.
  [[nodiscard]] const Query& query() const { return query_; }
  /// The rows of each setting.
  [[nodiscard]] const Groups& settings() const { return settings_; }
  /// The settings of each problem.
  [[nodiscard]] const Groups& problems() const { return problems_; }
  /// Those of the problems come first.
  [[nodiscard]] const std::vector<Axis>& axes() const { return axes_; }
  /// The keys that vary inside a setting because of `pooled_by`.
  [[nodiscard]] const std::vector<std::string>& pooled_keys() const { return pooled_keys_; }
  /// The name of each setting's ranking metric.
  [[nodiscard]] const KeyColumn& rankings() const { return rankings_; }
  /// Whether the ranking may be by a loss, so that settings with different losses do not compete.
  [[nodiscard]] bool ranks_by_loss() const;
  /// Whether the outer folds of nested cross-validation are problems.
  [[nodiscard]] bool separates_outer_folds() const { return separates_outer_folds_; }
  /// The problems, grouped into those that differ only in their outer fold.
  [[nodiscard]] Groups problems_across_folds() const;
  [[nodiscard]] Replicates& replicates() const { return replicates_; }
  [[nodiscard]] std::size_t count(std::span<const std::size_t> rows, Status status) const;

  /// The name of the metric that measures the same quantity on `split`; empty if there is none.
  [[nodiscard]] std::string on_split(const Metric& metric, Split split) const;
  /// The stored metrics.
  [[nodiscard]] Words metric_names() const;
  /// Reads each metric once. Throws an InputError if there is no such metric.
  [[nodiscard]] const Scores& scores(const std::string& metric) const;
  [[nodiscard]] const Scores& ranking_scores(std::size_t setting) const {
    return scores(rankings_[setting]);
  }
  /// Adds a metric that the file does not hold, with a value for each of its rows.
  void add_metric(const Metric& metric, std::vector<double> values);
  /// Whether the setting's runs measure this metric, or would have if they had not failed or been
  /// pruned.
  [[nodiscard]] bool applies(const Scores& scores, std::size_t setting) const;
  /// Without values if the metric does not apply.
  [[nodiscard]] ScoreStatistics statistics(const Scores& scores, std::size_t setting) const {
    return applies(scores, setting) ? scores.statistics(settings_[setting]) : ScoreStatistics{};
  }

  [[nodiscard]] bool has_validation(std::size_t row) const;

  /// As `model.hidden = 16, optimizer.lr = 0.01`, by the axes of problems or by the others.
  [[nodiscard]] std::string describe(std::size_t setting, bool of_problem,
                                     std::string_view without_key = "") const;

 private:
  [[nodiscard]] bool separates_problems(const KeyColumn& column) const;
  /// Whether it stays an axis even if it has one value.
  [[nodiscard]] bool is_asked_for(const std::string& key) const;
  /// Those that differ among the query's rows, at those rows.
  std::vector<KeyColumn> varying_columns();
  /// Makes the settings and the problems. The columns are at the query's rows.
  void group(const KeyColumn& rankings, const std::vector<KeyColumn>& columns,
             const std::vector<bool>& is_pruned);
  /// Takes the pruned rows out of the query, and groups the few that are left.
  void leave_out(const KeyColumn& rankings, std::vector<KeyColumn> columns,
                 const std::vector<bool>& is_pruned);
  void choose_axes(std::vector<KeyColumn> columns);

  const Results* results_;
  Query query_;
  std::vector<Status> statuses_;
  mutable std::map<std::string, Scores> scores_;
  mutable Replicates replicates_;
  Groups settings_;
  Groups problems_;
  std::vector<Axis> axes_;
  std::vector<std::string> pooled_keys_;
  /// The axes of a halved grid. They stay axes even if all the settings that are left agree.
  Words searched_keys_;
  KeyColumn rankings_;
  bool separates_outer_folds_ = false;
};

/// The one of `metrics` that ranks a run whose own choice is `own`. With folds and no validation
/// rows, the held-out fold stands in for them: training data would put the setting that overfits
/// most on top.
std::string ranking_metric(std::span<const Metric> metrics, const std::string& own, bool has_folds,
                           bool has_validation);

/// Throws an InputError if the query's metric is measured on the test rows.
void require_no_test_metric(const Study& study);

/// Throws an InputError unless `name` is among `known`. `kind` is "metric", say.
void require_known(std::string_view kind, const std::string& name,
                   std::span<const std::string> known);

/// A sentence that says so if the file lacks some runs of its grid, and one if some are pruned.
std::vector<std::string> partial_notice(const Results& results);

}  // namespace trellis::analysis
