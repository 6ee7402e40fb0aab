#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "analysis/scores.hpp"

namespace trellis::analysis {

inline constexpr double significance = 0.05;

/// One value of the compared key on one problem, after tuning.
struct Variant {
  /// The setting that tuning chose, and those that it chose from.
  std::size_t setting = 0;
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
  /// The median of first minus second.
  double difference = no_value;
  Interval interval;
  /// The share of pairs in which the first is better, a tie counting half.
  double probability_better = no_value;
  double p = no_value;
  double corrected_p = no_value;
  bool favours_first = false;

  [[nodiscard]] bool is_won_by_first() const { return favours_first && corrected_p < significance; }
};

/// The variants of one problem.
struct Contest {
  enum class Tuning {
    none,        ///< no variant has a choice
    validation,  ///< on validation data, with every seed
    halves,      ///< on the first half of the replicates; the others are reported
    in_sample,   ///< on the one replicate that is also reported
  };

  Tuning tuning = Tuning::none;
  std::string tuning_metric;
  std::string metric;
  /// Best first.
  std::vector<Variant> variants;
  /// Every pair; those of the best variant come first, in the order of the others.
  std::vector<Duel> duels;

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
  const Axis* compared = nullptr;
  std::optional<double> target;
  /// With a target, the metrics that count what it took to reach it.
  std::vector<std::string> costs;
  /// One a problem.
  std::vector<Contest> contests;
};

}  // namespace trellis::analysis
