// Σ over bins of (its share of the rows) × |share of positives - mean probability|, with the equal
// bins of scikit-learn's calibration_curve.
#include <algorithm>
#include <vector>

#include <trellis/metric.hpp>

using namespace trellis;

struct CalibrationError {
  static constexpr auto help =
      "The expected calibration error: how far probabilities lie from observed frequencies";
  static constexpr auto judges = Judges::probabilities;
  static constexpr auto better = Better::lower;
  static inline const std::tuple parameters{
      Integer{"bins", 10, "Equal bins of probability", {.low = 1, .high = 10'000}}};

  double operator()(const Predictions& of, std::int64_t bins) const {
    const double step = 1.0 / bins;
    return of.over_classes([&](std::size_t label) {
      std::vector<double> gaps(bins);
      for (std::size_t row = 0; row < of.rows; ++row) {
        const double probability = of.output(row, label);
        if (probability < 0 || probability > 1) {
          return undefined;
        }
        // The nearest edge, which belongs to the bin below it.
        const auto edge = static_cast<std::int64_t>(std::rint(probability * bins));
        const std::int64_t bin = probability > edge * step ? edge : edge - 1;
        gaps[std::clamp<std::int64_t>(bin, 0, bins - 1)] += of.target(row, label) - probability;
      }
      double sum = 0;
      for (const double gap : gaps) {
        sum += std::abs(gap);
      }
      return sum / of.rows;
    });
  }
};
TRELLIS_METRIC(CalibrationError, "calibration_error")
