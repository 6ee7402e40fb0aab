#pragma once

#include <cstddef>
#include <limits>
#include <map>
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
double interquartile_mean(std::span<const double> sorted);

/// 1 for the least; equal values share the mean of their ranks.
std::vector<double> average_ranks(std::span<const double> values);

struct Interval {
  double low = no_value;
  double high = no_value;
};

/// The 95% percentile bootstrap interval of a median, from 10,000 seeded resamples.
///
/// A resample's median depends only on which places of the sorted sample land in its middle. Those
/// are drawn directly, once per sample size, so an interval costs the same for any number of runs.
class MedianBootstrap {
 public:
  /// One value has no interval.
  Interval operator()(std::span<const double> sorted);

 private:
  struct Middle {
    std::size_t lower = 0;
    std::size_t upper = 0;
    std::size_t resamples = 0;
  };
  static std::vector<Middle> draw_middles(std::size_t size);

  std::map<std::size_t, std::vector<Middle>> middles_;
};

struct SignedRankTest {
  double p = 1;
  /// Whether the negative differences outrank the positive ones.
  bool leans_negative = false;
};

/// Wilcoxon's two-sided test of paired differences, without the zeros. It is exact, ties included,
/// up to 50 differences, and above that the normal approximation with the correction for ties.
SignedRankTest signed_rank_test(std::span<const double> differences);

/// Holm's step-down correction. NaN is a test that was not made, and stays NaN.
std::vector<double> holm(std::span<const double> p_values);

}  // namespace trellis::analysis
