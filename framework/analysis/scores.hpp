#pragma once

#include <array>
#include <cmath>
#include <span>
#include <vector>

#include "analysis/statistics.hpp"
#include "store/results.hpp"

namespace trellis::analysis {

inline bool is_failure(Status status) {
  return status == Status::diverged || status == Status::failed;
}

/// Of a metric over some runs, failures included.
struct ScoreStatistics : Quartiles {
  double mean = no_value;
  double best = no_value;
  /// Runs that diverged or failed, or whose value is not a number.
  std::size_t failures = 0;
  /// Lower is better: by the median, then the share of failures, then the mean.
  std::array<double, 3> sort_key{infinity, infinity, infinity};
};

/// One number a run, in which a failure is infinitely bad.
struct Scores {
  Metric metric;
  /// These two have a row of the results each, as stored.
  std::vector<double> values;
  std::span<const Status> statuses;

  /// A value with the sign that makes lower better.
  [[nodiscard]] double cost(double value) const {
    return metric.better == Better::lower ? value : -value;
  }
  double operator[](std::size_t row) const {
    return is_failure(statuses[row]) || !std::isfinite(values[row]) ? cost(infinity) : values[row];
  }
  /// A monitor or a metric plugin may have no value for a sound run, as AUC has none on one class.
  [[nodiscard]] bool is_undefined(std::size_t row) const {
    return metric.role == Metric::Role::monitor && std::isnan(values[row]) &&
           !is_failure(statuses[row]);
  }
  /// Whether that is so for some of these runs, and the others have failed.
  [[nodiscard]] bool is_undefined(std::span<const std::size_t> rows) const;
  /// Without the runs for which it is undefined.
  [[nodiscard]] std::vector<double> at(std::span<const std::size_t> rows) const;

  /// Whether any of these runs has a value.
  [[nodiscard]] bool is_measured(std::span<const std::size_t> rows) const;
  [[nodiscard]] ScoreStatistics statistics(std::span<const std::size_t> rows) const;
  /// The run whose score is the median of those that did not fail, if there is one.
  [[nodiscard]] std::optional<std::size_t> median_run(std::span<const std::size_t> rows) const;
};

}  // namespace trellis::analysis
