// 1 - Σ (target - output)² / Σ (target - mean target)², averaged over the outputs.
#include <trellis/metric.hpp>

using namespace trellis;

struct Determination {
  static constexpr auto help =
      "The coefficient of determination, R²; undefined where all rows have one target";
  static constexpr auto judges = Judges::numbers;
  static constexpr auto better = Better::higher;

  double operator()(const Predictions& of) const {
    double sum = 0;
    bool any_varies = false;
    for (std::size_t column = 0; column < of.columns; ++column) {
      // Counted from the first target, so that a constant column has a spread of exactly 0.
      const double first = of.target(0, column);
      double mean = 0;
      for (std::size_t row = 0; row < of.rows; ++row) {
        mean += of.target(row, column) - first;
      }
      mean /= of.rows;
      double spread = 0;
      double errors = 0;
      for (std::size_t row = 0; row < of.rows; ++row) {
        const double deviation = of.target(row, column) - first - mean;
        const double error = of.target(row, column) - of.output(row, column);
        spread += deviation * deviation;
        errors += error * error;
      }
      any_varies |= spread > 0;
      sum += spread > 0 ? 1 - errors / spread : errors == 0 ? 1 : 0;  // as scikit-learn
    }
    return any_varies ? sum / of.columns : undefined;
  }
};
TRELLIS_METRIC(Determination, "r2")
