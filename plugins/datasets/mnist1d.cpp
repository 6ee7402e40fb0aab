// MNIST-1D (Greydanus and Kobak 2024): ten templates, each stretched, moved, sheared and put in
// noise.
#include <algorithm>
#include <cmath>
#include <numeric>

#include <trellis/dataset.hpp>

#include "classes.hpp"

using namespace trellis;

namespace {

constexpr std::size_t digit_count = 10;
constexpr std::size_t template_length = 12;
constexpr std::size_t least_padding = 36;
constexpr std::size_t most_padding = 60;
constexpr std::size_t canvas_length = template_length + most_padding;
constexpr std::size_t rotations = 48;
constexpr std::size_t row_length = 40;

using Canvas = std::array<double, canvas_length>;

constexpr std::array<std::array<double, template_length>, digit_count> digit_templates{{
    {5, 6, 6.5, 6.75, 7, 7, 7, 7, 6.75, 6.5, 6, 5},
    {5, 3, 3, 3.4, 3.8, 4.2, 4.6, 5, 5.4, 5.8, 5, 5},
    {5, 6, 6.5, 6.5, 6, 5.25, 4.75, 4, 3.5, 3.5, 4, 5},
    {5, 6, 6.5, 6.5, 6, 5, 5, 6, 6.5, 6.5, 6, 5},
    {5, 4.4, 3.8, 3.2, 2.6, 2.6, 5, 5, 5, 5, 5, 5},
    {5, 3, 3, 3, 3, 5, 6, 6.5, 6.5, 6, 4.5, 5},
    {5, 4, 3.5, 3.25, 3, 3, 3, 3, 3.25, 3.5, 4, 5},
    {5, 7, 7, 6.6, 6.2, 5.8, 5.4, 5, 4.6, 4.2, 5, 5},
    {5, 4, 3.5, 3.5, 4, 5, 5, 4, 3.5, 3.5, 4, 5},
    {5, 4, 3.5, 3.5, 4, 5, 5, 5, 5, 4.7, 4.3, 5},
}};

/// The mean and the population deviation of two lists as one.
std::pair<double, double> moments(std::span<const double> some, std::span<const double> more = {}) {
  const auto mean_of = [&](auto term) {
    const auto add = [&](double sum, double value) { return sum + term(value); };
    const double first = std::accumulate(some.begin(), some.end(), 0.0, add);
    return std::accumulate(more.begin(), more.end(), first, add) / (some.size() + more.size());
  };
  const double mean = mean_of([](double value) { return value; });
  return {mean, std::sqrt(mean_of([&](double value) { return (value - mean) * (value - mean); }))};
}

/// Linearly, with the first and the last point kept.
template <std::size_t Length>
std::array<double, Length> resampled(std::span<const double> values) {
  std::array<double, Length> result{};
  for (std::size_t point = 0; point < Length; ++point) {
    const std::size_t left = point * (values.size() - 1) / (Length - 1);
    const double rest = point * (values.size() - 1) % (Length - 1);
    const double right = values[std::min(left + 1, values.size() - 1)];
    result[point] = values[left] + rest / (Length - 1) * (right - values[left]);
  }
  return result;
}

/// As scipy.ndimage.gaussian_filter with σ = 2: cut off at 4σ, and mirrored at both ends.
double smoothed(const Canvas& values, int point) {
  constexpr int radius = 8;
  constexpr int length = canvas_length;
  static const auto weights = [] {
    std::array<double, 2 * radius + 1> bell{};
    for (int shift = -radius; shift <= radius; ++shift) {
      bell[shift + radius] = portable::exp(-shift * shift / 8.0);
    }
    const double total = std::accumulate(bell.begin(), bell.end(), 0.0);
    std::ranges::for_each(bell, [&](double& weight) { weight /= total; });
    return bell;
  }();
  double sum = 0;
  for (int at = point - radius; at <= point + radius; ++at) {
    sum +=
        weights[at - point + radius] * values[at < 0 ? -1 - at : std::min(at, 2 * length - 1 - at)];
  }
  return sum;
}

std::array<double, row_length> draw_digit(std::size_t digit, Random& random) {
  const auto& shape = digit_templates[digit];
  const double deviation = moments(shape).second;
  // The 1e-8 tells the template's zeros from the padding, which becomes noise.
  Canvas padded{};
  std::ranges::transform(shape, padded.begin(),
                         [&](double value) { return (value - 5) / (6 * deviation) + 1e-8; });
  const std::size_t padding = least_padding + random.below(most_padding - least_padding + 1);
  Canvas signal = resampled<canvas_length>(std::span(padded).first(template_length + padding));
  const double factor = random.uniform(0.8, 1.2);
  std::ranges::rotate(signal, signal.end() - random.below(rotations));

  Canvas background{};
  Canvas noise{};
  random.normal(background);
  random.normal(noise);
  const double shear = random.uniform(-0.375, 0.375);
  for (std::size_t point = 0; point < canvas_length; ++point) {
    double& value = signal[point];
    value = value != 0 ? factor * value : 0.25 * smoothed(background, point);
    value += 0.02 * noise[point] + shear * (point / (canvas_length - 1.0) - 0.5);
  }
  return resampled<row_length>(signal);
}

std::array<double, row_length> draw_row(std::size_t digit, std::span<const std::uint32_t> order,
                                        Random& random) {
  const auto signal = draw_digit(digit, random);
  std::array<double, row_length> row{};
  std::ranges::transform(order, row.begin(), [&](auto point) { return signal[point]; });
  return row;
}

}  // namespace

struct Mnist1d {
  static constexpr auto help = "MNIST-1D: ten classes of noisy signals, each of 40 points";
  static inline const Parameters parameters{
      Integer{"points", 4000, "Training rows", at_least_one},
      Integer{"test_points", 1000, "Test rows", non_negative},
      Flag{"permuted", false, "Whether the 40 inputs of all rows are put in one random order"}};

  static void read(Dataset& data, const Settings& settings) {
    check_dataset_size(settings, "points", settings.real("points") + settings.real("test_points"),
                       row_length + digit_count);
    data.schema.targets = {numbered_classes("digit", digit_count)};
  }

  static void generate(Dataset& data, const Settings& settings, Random& random) {
    // Drawn in any case, so that the permuted form has the same rows.
    std::array<std::uint32_t, row_length> order{};
    random.permute(order);
    if (!settings.flag("permuted")) {
      std::ranges::sort(order);
    }
    for (const auto& [rows, key] : {std::pair{&data.test, "test_points"}, {&data.rows, "points"}}) {
      std::vector<std::uint32_t> numbers(settings.count(key));
      random.permute(numbers);
      rows->reserve(numbers.size(), row_length, 1);
      for (const std::uint32_t number : numbers) {
        const std::uint32_t digit = number % digit_count;
        rows->add(draw_row(digit, order, random), std::array{static_cast<double>(digit)});
      }
    }
    const auto standardise =
        [by = moments(data.rows.features, data.test.features)](std::span<double> values) {
          const auto [mean, deviation] = by;
          for (double& value : values) {
            value = (value - mean) / deviation;
          }
        };
    standardise(data.rows.features);
    standardise(data.test.features);
    data.draw = [=](Rows& rows, std::uint64_t, Random& own) {
      const std::uint32_t digit = own.below(digit_count);
      auto row = draw_row(digit, order, own);
      standardise(row);
      rows.add(row, std::array{static_cast<double>(digit)});
    };
  }
};

TRELLIS_DATASET(Mnist1d, "mnist1d")
