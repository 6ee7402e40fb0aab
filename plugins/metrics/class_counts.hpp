#pragma once

#include <vector>

#include <trellis/metric.hpp>

/// The rows that have a class, that are predicted to have it, and both.
struct ClassCounts {
  double actual = 0;
  double predicted = 0;
  double hits = 0;
};

inline std::vector<ClassCounts> count_by_class(const trellis::Predictions& of) {
  std::vector<ClassCounts> counts(of.columns);
  for (std::size_t row = 0; row < of.rows; ++row) {
    ++counts[of.actual[row]].actual;
    ++counts[of.predicted[row]].predicted;
    counts[of.actual[row]].hits += of.actual[row] == of.predicted[row] ? 1 : 0;
  }
  return counts;
}

/// The base of a metric that is hits / `Total` of a class. With more than two classes it is the
/// mean over those that occur or are predicted. As in scikit-learn, 0 / 0 counts as 0.
template <auto Total>
struct ShareOfHits {
  static constexpr auto judges = trellis::Judges::classes;
  static constexpr auto better = trellis::Better::higher;

  double operator()(const trellis::Predictions& of) const {
    const std::vector<ClassCounts> counts = count_by_class(of);
    const auto share = [](const ClassCounts& count) {
      return count.hits == 0 ? 0 : count.hits / Total(count);
    };
    if (of.positive) {
      return counts[*of.positive].actual == 0 ? trellis::undefined : share(counts[*of.positive]);
    }
    double sum = 0;
    double classes = 0;
    for (const ClassCounts& count : counts) {
      sum += share(count);
      classes += count.actual + count.predicted > 0 ? 1 : 0;
    }
    return sum / classes;
  }
};
