#include "class_counts.hpp"

constexpr double predicted_rows(const ClassCounts& count) { return count.predicted; }

struct Precision : ShareOfHits<predicted_rows> {
  static constexpr auto help = "The share of the rows predicted as positive that are positive";
};
TRELLIS_METRIC(Precision, "precision")
