#include "analysis/statistics.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <utility>

#include <boost/container/flat_map.hpp>
#include <boost/math/distributions/students_t.hpp>

#include <trellis/portable_maths.hpp>
#include <trellis/random.hpp>

#include "analysis/partition.hpp"

namespace trellis::analysis {
namespace {

constexpr std::size_t resample_count = 10'000;
constexpr std::size_t largest_exact_test = 50;

double interpolate(double low, double high, double share) {
  if (share == 0 || low == high) {
    return low;
  }
  if (std::isinf(low) || std::isinf(high)) {
    return low == -high ? 0 : low + high;
  }
  return low + share * (high - low);
}

double select_quantile(std::span<double> values, double share) {
  const double place = share * static_cast<double>(values.size() - 1);
  const auto below = values.begin() + static_cast<std::ptrdiff_t>(place);
  std::nth_element(values.begin(), below, values.end());
  const double beyond = place - std::floor(place);
  return beyond == 0 ? *below
                     : interpolate(*below, *std::min_element(below + 1, values.end()), beyond);
}

// Marsaglia and Tsang (2000), for a shape of at least 1.
double draw_gamma(Random& random, std::size_t shape) {
  const double d = static_cast<double>(shape) - 1.0 / 3;
  for (;;) {
    const double x = random.normal();
    const double root = 1 + x / std::sqrt(9 * d);
    const double v = root * root * root;
    if (v > 0 && portable::log(1 - random.uniform()) < x * x / 2 + d * (1 - v + portable::log(v))) {
      return d * v;
    }
  }
}

/// A resample's median depends only on which two places of the sorted sample land in its middle.
/// This counts the resamples of each such pair, once for each sample size.
const auto& resampled_middles(std::size_t size) {
  thread_local std::map<
      std::size_t, boost::container::flat_map<std::pair<std::size_t, std::size_t>, std::size_t>>
      known;
  const auto [counts, is_new] = known.try_emplace(size);
  Random random(0, Stream::analysis, size);
  // The k-th least of n uniform numbers is the sum of k out of n + 1 exponential gaps, over their
  // total; a resample's k-th least value is the one at that share of the sorted sample.
  const std::size_t half = (size + 1) / 2;
  for (std::size_t resample = 0; is_new && resample < resample_count; ++resample) {
    const double before = draw_gamma(random, half);
    const double between = size % 2 == 0 ? draw_gamma(random, 1) : 0;
    const double scale = static_cast<double>(size) / (before + between + draw_gamma(random, half));
    const auto place = [&](double sum) {
      return std::min(static_cast<std::size_t>(sum * scale), size - 1);
    };
    ++counts->second[{place(before), place(before + between)}];
  }
  return counts->second;
}

/// The chance that ranks with random signs give a positive sum of at most `sum`.
double exact_lower_tail(std::span<const double> ranks, double sum) {
  // Doubled, the ranks of ties are whole numbers too.
  std::vector<double> chance(static_cast<std::size_t>(2 * sum) + 1);
  chance[0] = 1;
  for (const double rank : ranks) {
    const auto step = static_cast<std::size_t>(2 * rank);
    for (std::size_t total = chance.size(); total-- > 0;) {
      chance[total] = (chance[total] + (total >= step ? chance[total - step] : 0)) / 2;
    }
  }
  return std::accumulate(chance.begin(), chance.end(), 0.0);
}

std::vector<std::size_t> ascending_order(std::span<const double> values) {
  auto order = indices(values.size());
  std::erase_if(order, [&](std::size_t index) { return std::isnan(values[index]); });
  std::ranges::sort(order, {}, [&](std::size_t index) { return values[index]; });
  return order;
}

/// The distribution of a mean's error, in standard deviations of the observations.
class MeanError {
 public:
  MeanError(std::size_t observations, const Overlap& overlap)
      : degrees_(static_cast<double>(observations) / overlap.reuse - 1),
        scale_(std::sqrt(1 / (degrees_ + 1 / overlap.reuse) + overlap.test_to_train)) {
    degrees_ = std::min(degrees_, overlap.groups - 1);
  }

  [[nodiscard]] bool is_known() const { return degrees_ >= 1; }
  [[nodiscard]] double chance_beyond(double error) const {
    return 2 * cdf(boost::math::students_t(degrees_), -std::abs(error) / scale_);
  }
  [[nodiscard]] double bound(double chance) const {
    return -scale_ * quantile(boost::math::students_t(degrees_), chance / 2);
  }

 private:
  double degrees_;
  double scale_;
};

}  // namespace

Quartiles quartiles(std::span<double> values) {
  if (values.empty()) {
    return {};
  }
  const double median = select_quantile(values, 0.5);
  return {select_quantile(values, 0.25), median, select_quantile(values, 0.75)};
}

double interquartile_mean(std::vector<double> values) {
  std::ranges::sort(values);
  const std::size_t cut = values.size() / 4;
  const auto middle = std::span(values).subspan(cut, values.size() - 2 * cut);
  return std::accumulate(middle.begin(), middle.end(), 0.0) / static_cast<double>(middle.size());
}

std::vector<double> average_ranks(std::span<const double> values) {
  const auto order = ascending_order(values);
  std::vector<double> ranks(values.size());
  for (std::size_t first = 0, end = 0; first < order.size(); first = end) {
    while (end < order.size() && values[order[end]] == values[order[first]]) {
      ++end;
    }
    for (std::size_t place = first; place < end; ++place) {
      ranks[order[place]] = static_cast<double>(first + 1 + end) / 2;
    }
  }
  return ranks;
}

Interval bootstrap_median_interval(std::span<const double> sorted) {
  if (sorted.size() < 2) {
    return {};
  }
  std::vector<std::pair<double, std::size_t>> medians;
  for (const auto& [places, resamples] : resampled_middles(sorted.size())) {
    medians.emplace_back(interpolate(sorted[places.first], sorted[places.second], 0.5), resamples);
  }
  std::ranges::sort(medians);
  const auto past_tail = [](auto median) {
    for (std::size_t passed = median->second; passed <= resample_count / 40;) {
      passed += (++median)->second;
    }
    return median->first;
  };
  return {past_tail(medians.begin()), past_tail(medians.rbegin())};
}

PairedTest signed_rank_test(std::vector<double> differences) {
  const double median = quartiles(differences).median;
  if (differences.size() < 2) {
    return {median};
  }
  std::ranges::sort(differences);
  const Interval interval = bootstrap_median_interval(differences);
  std::erase(differences, 0.0);
  std::vector<double> sizes(differences.size());
  std::ranges::transform(differences, sizes.begin(), [](double it) { return std::abs(it); });
  const auto ranks = average_ranks(sizes);
  double positive_sum = 0;
  double mean = 0;
  double variance = 0;
  for (std::size_t index = 0; index < ranks.size(); ++index) {
    positive_sum += differences[index] > 0 ? ranks[index] : 0;
    mean += ranks[index] / 2;
    variance += ranks[index] * ranks[index] / 4;
  }
  const double distance = std::abs(positive_sum - mean);
  const double p = ranks.size() <= largest_exact_test
                       ? 2 * exact_lower_tail(ranks, mean - distance)
                       : std::erfc(distance / std::sqrt(2 * variance));
  return {median, interval, std::min(p, 1.0), positive_sum < mean};
}

PairedTest corrected_t_test(std::vector<double> differences, const Overlap& overlap,
                            std::size_t pairs, std::size_t tries) {
  const auto count = static_cast<double>(differences.size());
  const auto mean_difference = [&] {
    return std::accumulate(differences.begin(), differences.end(), 0.0) / count;
  };
  PairedTest test{mean_difference()};
  const bool has_failures = !std::isfinite(test.centre);
  if (has_failures) {
    for (double& difference : differences) {
      difference = difference == 0 ? 0 : std::copysign(1.0, difference);
    }
  }
  const MeanError error(differences.size(), overlap);
  if (!error.is_known()) {
    return test;
  }
  const double mean = mean_difference();
  double deviation = 0;
  for (const double difference : differences) {
    deviation = std::hypot(deviation, (difference - mean) / std::sqrt(count - 1));
  }
  // Accuracies that differ by the same number of rows are equal but for rounding.
  const bool are_equal = deviation <= 1e-5 * std::abs(mean);
  const double p = mean == 0   ? 1
                   : are_equal ? std::exp2(1 - static_cast<double>(pairs))
                               : error.chance_beyond(mean / deviation);
  test.p = std::min(p * static_cast<double>(tries), 1.0);
  test.leans_negative = mean < 0;
  if (!has_failures && (!are_equal || mean == 0 || test.p < significance)) {
    const double margin = deviation * error.bound(significance / static_cast<double>(tries));
    test.interval = {mean - margin, mean + margin};
  }
  return test;
}

Interval resampled_median_interval(std::span<const double> sorted, std::size_t splits,
                                   const Overlap& overlap) {
  const MeanError error(splits, overlap);
  if (!error.is_known()) {
    return {};
  }
  const double tail = std::erfc(error.bound(significance) / std::sqrt(2.0)) / 2;
  const auto outside = static_cast<std::size_t>(tail * static_cast<double>(sorted.size() - 1));
  return {sorted[outside], sorted[sorted.size() - 1 - outside]};
}

std::vector<double> holm(std::span<const double> p_values) {
  const auto order = ascending_order(p_values);
  std::vector<double> corrected(p_values.size(), no_value);
  double highest = 0;
  for (std::size_t place = 0; place < order.size(); ++place) {
    highest = std::max(highest, static_cast<double>(order.size() - place) * p_values[order[place]]);
    corrected[order[place]] = std::min(highest, 1.0);
  }
  return corrected;
}

}  // namespace trellis::analysis
