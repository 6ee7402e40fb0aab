#include "class_counts.hpp"

constexpr double actual_rows(const ClassCounts& count) { return count.actual; }

struct Recall : ShareOfHits<actual_rows> {
  static constexpr auto help = "The share of the positive rows that are predicted as positive";
};
TRELLIS_METRIC(Recall, "recall")
