#pragma once

#include <cstddef>
#include <limits>
#include <span>
#include <vector>

// A failed run is an infinite value, so every function here takes infinities; none takes NaN.
namespace trellis::analysis {

inline constexpr double no_value = std::numeric_limits<double>::quiet_NaN();
inline constexpr double infinity = std::numeric_limits<double>::infinity();

struct Quartiles {
  double q1 = no_value;
  double median = no_value;
  double q3 = no_value;
};

/// Interpolated as NumPy does, in linear time. It reorders `values`.
Quartiles quartiles(std::span<double> values);

/// The mean without the lowest and the highest quarter, as SciPy's `trim_mean(x, 0.25)`.
double interquartile_mean(std::vector<double> values);

/// 1 for the least; equal values share the mean of their ranks.
std::vector<double> average_ranks(std::span<const double> values);

struct Interval {
  double low = no_value;
  double high = no_value;
};

/// The 95% percentile bootstrap interval of a median, from 10,000 seeded resamples.
/// One value has no interval.
Interval bootstrap_median_interval(std::span<const double> sorted);

inline constexpr double significance = 0.05;

/// What paired differences say of their centre.
struct PairedTest {
  double centre = no_value;
  /// At 95%.
  Interval interval;
  /// Two-sided.
  double p = no_value;
  bool leans_negative = false;
};

/// Wilcoxon's test, without the zeros, and the bootstrap interval of the median. It is exact, ties
/// included, up to 50 differences, and above that the normal approximation with the correction for
/// ties.
PairedTest signed_rank_test(std::vector<double> differences);

/// How far observations that are measured on rows of one pool are from independent.
struct Overlap {
  /// The held-out rows of a random split over its training rows.
  double test_to_train = 0;
  /// The number of sliding windows that hold out the same row.
  double reuse = 1;
  /// The groups of rows, if they are grouped. No number of splits gives more degrees of freedom.
  double groups = infinity;

  auto operator<=>(const Overlap&) const = default;
};

/// The corrected resampled t-test of Nadeau and Bengio (2003): the mean of n differences has the
/// variance s² (1 / n + test_to_train), which no number of splits brings to zero.
///
/// If any difference is infinite, their signs are tested, and there is no interval. Differences
/// that are all equal get the sign test's p for `pairs` pairs. If they are of the best of `tries`
/// settings, Bonferroni's correction widens both p and the interval.
PairedTest corrected_t_test(std::vector<double> differences, const Overlap& overlap,
                            std::size_t pairs, std::size_t tries);

/// That test's 95% interval, for a median: the quantiles that lie as many deviations from the
/// middle of a normal sample. The values come from `splits` different splits.
Interval resampled_median_interval(std::span<const double> sorted, std::size_t splits,
                                   const Overlap& overlap);

/// Holm's step-down correction. NaN is a test that was not made, and stays NaN.
std::vector<double> holm(std::span<const double> p_values);

}  // namespace trellis::analysis
