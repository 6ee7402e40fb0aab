#include "hit.hpp"

struct ErrorRate {
  static constexpr auto help = "The share of rows whose class is not predicted: 1 - accuracy";
  static constexpr auto judges = trellis::Judges::classes;
  static constexpr auto better = trellis::Better::lower;

  auto of_sample(const auto& sample, const auto& units) const { return 1 - hit(sample, units); }
};
TRELLIS_METRIC(ErrorRate, "error_rate")
