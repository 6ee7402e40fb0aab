#include "class_counts.hpp"

struct BalancedAccuracy {
  static constexpr auto help = "The mean recall of the classes that the split has";
  static constexpr auto judges = trellis::Judges::classes;
  static constexpr auto better = trellis::Better::higher;

  double operator()(const trellis::Predictions& of) const {
    double sum = 0;
    double classes = 0;
    for (const ClassCounts& count : count_by_class(of)) {
      sum += count.actual > 0 ? count.hits / count.actual : 0;
      classes += count.actual > 0 ? 1 : 0;
    }
    return sum / classes;
  }
};
TRELLIS_METRIC(BalancedAccuracy, "balanced_accuracy")
