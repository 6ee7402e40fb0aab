#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/replicates.hpp"
#include "analysis/scores.hpp"

namespace trellis::analysis {

/// One value of the compared key on one problem, after tuning.
struct Variant {
  /// The setting that tuning chose for the most replicates, and those that it chose from.
  std::size_t setting = 0;
  std::size_t times_chosen = 0;
  std::vector<std::size_t> candidates;
  std::size_t tuning_runs = 0;
  /// The runs that are reported.
  std::vector<std::size_t> rows;
  Spread spread;
  Interval interval;
  /// 1 is best; equal medians share the mean of their ranks.
  double rank = 0;
};

/// Two variants, replicate by replicate. The first has the better median.
struct Duel {
  std::size_t first = 0;
  std::size_t second = 0;
  std::size_t pairs = 0;
  /// Of first minus second.
  PairedTest test;
  /// The share of pairs in which the first is better, a tie counting half.
  double probability_better = no_value;
  double corrected_p = no_value;
  bool favours_first = false;

  [[nodiscard]] bool is_won_by_first() const { return favours_first && corrected_p < significance; }
};

/// The variants of one problem.
struct Contest {
  enum class Tuning {
    none,            ///< no variant has a choice
    each_replicate,  ///< each replicate chooses by rows of its own that are not reported
    validation,      ///< on validation data, with every seed
    halves,          ///< on the first half of the replicates; the others are reported
    in_sample,       ///< on the figures that are also reported
  };

  Tuning tuning = Tuning::none;
  std::string tuning_metric;
  std::string metric;
  /// That of the metric, or of the target's metric.
  std::optional<Split> split;
  Dependence dependence;
  /// Best first.
  std::vector<Variant> variants;
  /// Every pair; those of the best variant come first, in the order of the others.
  std::vector<Duel> duels;

  [[nodiscard]] bool is_resampled() const { return dependence.rows == Dependence::Rows::resampled; }
  [[nodiscard]] std::span<const Duel> duels_of_best() const {
    return std::span(duels).first(variants.size() - 1);
  }
  /// Whether the best variant beats each of the others.
  [[nodiscard]] bool has_winner() const;
};

/// Tunes each value of `question.compared` over the other axes, and tests the winners in pairs.
class Comparison {
 public:
  /// With `race_to`, the variants race to that value of the metric.
  Comparison(const Results& results, const Question& question, std::optional<double> race_to);

  Study study;
  ScoreBook book;
  Replicates replicates;
  const Axis* compared = nullptr;
  std::optional<double> target;
  /// With a target, the metrics that count what it took to reach it.
  std::vector<std::string> costs;
  /// One for each problem to which the metric applies.
  std::vector<Contest> contests;
  /// Says to which problems or variants it does not.
  std::vector<std::string> omissions;
};

}  // namespace trellis::analysis
