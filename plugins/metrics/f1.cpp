#include "class_counts.hpp"

constexpr double mean_rows(const ClassCounts& count) {
  return (count.actual + count.predicted) / 2;
}

struct F1 : ShareOfHits<mean_rows> {
  static constexpr auto help = "The harmonic mean of precision and recall";
};
TRELLIS_METRIC(F1, "f1")
