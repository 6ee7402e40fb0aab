#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "analysis/partition.hpp"
#include "store/results.hpp"

namespace trellis::analysis {

/// What the user asks of a results file.
struct Question {
  /// The runs to look at, ascending.
  std::vector<std::size_t> rows;
  /// The metric that ranks, if not each run's own.
  std::string metric;
  /// If given, runs that agree in these keys are one setting.
  std::vector<std::string> pooled_by;
  /// If given, this key does not part problems even if it is the dataset's or the loss's.
  std::string compared;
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
/// with a loss and a ranking metric. Settings are ranked and tuned only within a problem.
class Study {
 public:
  /// It refers to `results`, which must outlive it.
  Study(const Results& results, const Question& question);

  [[nodiscard]] const Results& results() const { return *results_; }
  /// The rows of each setting.
  [[nodiscard]] const Groups& settings() const { return settings_; }
  /// The settings of each problem.
  [[nodiscard]] const Groups& problems() const { return problems_; }
  [[nodiscard]] std::size_t problem_of(std::size_t setting) const { return problem_of_[setting]; }
  /// Those of the problems come first.
  [[nodiscard]] const std::vector<Axis>& axes() const { return axes_; }
  /// The keys that vary inside a setting because of `pooled_by`.
  [[nodiscard]] const std::vector<std::string>& pooled_keys() const { return pooled_keys_; }
  /// The name of each setting's ranking metric.
  [[nodiscard]] const KeyColumn& rankings() const { return rankings_; }
  [[nodiscard]] const std::string& ranking_of_problem(std::size_t problem) const {
    return rankings_[problems_[problem].front()];
  }
  /// The metric that ranks each setting unless another is asked for.
  [[nodiscard]] const KeyColumn& own_rankings() const { return own_rankings_; }
  [[nodiscard]] Status status(std::size_t row) const { return statuses_[row]; }

  /// As `model.hidden = 16, optimizer.lr = 0.01`, by the axes of problems or by the others.
  [[nodiscard]] std::string describe(std::size_t setting, bool of_problem) const;

 private:
  void choose_axes(std::vector<KeyColumn> columns, const Question& question);

  const Results* results_;
  std::vector<Status> statuses_;
  Groups settings_;
  Groups problems_;
  std::vector<std::size_t> problem_of_;
  std::vector<Axis> axes_;
  std::vector<std::string> pooled_keys_;
  KeyColumn rankings_;
  KeyColumn own_rankings_;
};

bool is_replicate_key(std::string_view key);
bool is_loss_key(std::string_view key);
bool is_loss_metric(std::string_view metric);
/// Whether the key chooses a plugin or a variant, and so which other keys apply.
bool is_choice_key(std::string_view key);

/// Throws an InputError unless `name` is among `known`. `kind` is "metric", say.
void require_known(std::string_view kind, const std::string& name,
                   std::span<const std::string> known);

/// A sentence that says so if the file lacks some runs of its grid, else nothing.
std::vector<std::string> partial_notice(const Results& results);

}  // namespace trellis::analysis
