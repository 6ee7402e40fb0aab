#include "hit.hpp"

struct Accuracy {
  static constexpr auto help = "The share of rows whose class is predicted; always measured";
  static constexpr auto judges = trellis::Judges::classes;
  static constexpr auto better = trellis::Better::higher;

  auto of_sample(const auto& sample, const auto& units) const { return hit(sample, units); }
};
TRELLIS_METRIC(Accuracy, "accuracy")
