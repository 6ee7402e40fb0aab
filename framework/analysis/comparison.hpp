#pragma once

#include <optional>

#include "analysis/study.hpp"

namespace trellis::analysis {

/// One value of the compared key on one problem, after tuning, with the statistics of its `rows`.
struct Variant : ScoreStatistics {
  /// The setting that tuning chose for the most replicates, and those that it chose from.
  std::size_t setting = 0;
  std::size_t times_chosen = 0;
  std::vector<std::size_t> candidates;
  /// The candidates that have runs: those that halving has not pruned.
  std::vector<std::size_t> survivors;
  std::size_t tuning_runs = 0;
  /// The runs that are reported.
  std::vector<std::size_t> rows;
  Interval interval;
  /// 1 is best; equal medians share the mean of their ranks.
  double rank = 0;
  /// Whether it beats each of the others.
  bool is_winner = false;
};

/// The test of first minus second, replicate by replicate. The first has the better median.
struct VariantPair : PairedTest {
  std::size_t first = 0;
  std::size_t second = 0;
  std::size_t pairs = 0;
  /// The share of pairs in which the first is better, a tie counting half.
  double share_won = no_value;
  double corrected_p = no_value;
  bool favours_first = false;
  /// What the test counts. The folds of one seed are one unit.
  std::size_t units = 0;

  [[nodiscard]] bool is_won_by_first() const { return favours_first && corrected_p < significance; }
};

enum class Tuning {
  none,            ///< no variant has a choice
  each_replicate,  ///< each replicate chooses by rows of its own that are not reported
  validation,      ///< on validation data, with every seed
  halves,          ///< on the first half of the replicates; the others are reported
  reported_rows,   ///< on the figures that are also reported, which the test allows for
  one_run,         ///< on the one replicate that there is
};

/// The variants of one problem.
struct ProblemComparison {
  Tuning tuning = Tuning::none;
  const Scores* tuned_on = nullptr;
  const Scores* reported = nullptr;
  Dependence dependence;
  /// Best first.
  std::vector<Variant> variants;
  /// Those of the best variant come first, in the order of the others.
  std::vector<VariantPair> pairs;

  [[nodiscard]] bool is_resampled() const { return dependence.rows == Dependence::Rows::resampled; }
  [[nodiscard]] std::span<const VariantPair> pairs_of_best() const {
    return std::span(pairs).first(variants.size() - 1);
  }
};

/// Tunes each value of `query.compared` over the other axes, and tests the winners in pairs.
struct Comparison {
  /// With `race_to`, the variants race to that value of the metric.
  Comparison(const Results& results, const Query& query, std::optional<double> race_to);

  Study study;
  const Axis* compared = nullptr;
  std::optional<double> target;
  /// With a target, the metrics that count what it took to reach it.
  Words costs;
  /// Those to which the metric applies.
  std::vector<ProblemComparison> problems;
  /// Says which runs, problems or variants are missing.
  Words notes;
};

}  // namespace trellis::analysis
