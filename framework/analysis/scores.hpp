#pragma once

#include <array>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "analysis/statistics.hpp"
#include "analysis/study.hpp"

namespace trellis::analysis {

/// A metric over some runs, failures included.
struct Spread : Quartiles {
  double mean = no_value;
  double best = no_value;
  /// Runs that diverged or failed, or whose value is not a number.
  std::size_t failures = 0;
};

/// One number a run, in which a failure is infinitely bad.
class Scores {
 public:
  /// Throws an InputError if there is no such metric.
  Scores(const Study& study, const std::string& metric);
  /// `values` has a row of the results each.
  Scores(const Study& study, Metric metric, std::vector<double> values);

  [[nodiscard]] const Metric& metric() const { return metric_; }
  /// A value with the sign that makes lower better.
  [[nodiscard]] double cost(double value) const {
    return metric_.better == Better::lower ? value : -value;
  }
  [[nodiscard]] double worst() const { return cost(infinity); }
  double operator[](std::size_t row) const;

  /// Whether any of these runs has this metric at all.
  [[nodiscard]] bool is_measured(std::span<const std::size_t> rows) const;
  [[nodiscard]] std::vector<double> at(std::span<const std::size_t> rows) const;
  [[nodiscard]] Spread spread(std::span<const std::size_t> rows) const;
  /// Whether the setting's runs measure this metric, or would have if they had not failed.
  [[nodiscard]] bool applies_to(std::size_t setting) const;
  /// Without values if the metric does not apply.
  [[nodiscard]] Spread spread_of_setting(std::size_t setting) const;
  /// By the median, then the share of failures, then the mean. No values is worst.
  [[nodiscard]] std::array<double, 3> sort_key(const Spread& spread, std::size_t runs) const;

 private:
  const Study* study_;
  Metric metric_;
  std::vector<double> values_;
};

/// Reads each metric once, when first asked for.
class ScoreBook {
 public:
  explicit ScoreBook(const Study& study) : study_(&study) {}
  const Scores& operator[](const std::string& metric);
  /// Adds a metric that the file does not hold.
  void add(Metric metric, std::vector<double> values);

 private:
  const Study* study_;
  std::map<std::string, Scores> scores_;
};

/// Each problem's settings in the order of its ranking metric.
struct Ranking {
  Ranking(const Study& study, ScoreBook& book);

  /// Of its ranking metric, per setting.
  std::vector<Spread> spreads;
  /// Per problem, best first.
  std::vector<std::vector<std::size_t>> order;
};

bool is_failure(Status status);
std::size_t count_status(const Study& study, std::span<const std::size_t> rows, Status status);

std::vector<std::string> metric_names(const Results& results);
bool has_metric(const Results& results, const std::string& name);
/// `test_loss` for `train_loss` and the test split; empty for a metric that is of no split.
std::string on_split(std::string_view metric, Split split);
std::optional<Split> split_of(std::string_view metric);
bool is_on_split(std::string_view metric, Split split);
/// The held-out figures to show beside a ranking by `metric`.
std::vector<std::string> held_out_metrics(const Results& results, const std::string& metric);

/// A model's own figure, such as a recall rate, that every setting has and none is ranked by; empty
/// if there is none.
std::string own_metric(const Study& study, ScoreBook& book);

/// Says what ranks the settings, and what to keep in mind about that.
std::vector<std::string> ranking_notes(const Study& study, bool is_users_choice);

/// The run of a setting whose score is the median of those that did not fail, if there is one.
std::optional<std::size_t> typical_run(std::span<const std::size_t> rows, const Scores& scores);

}  // namespace trellis::analysis
