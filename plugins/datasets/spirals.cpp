// Two spirals (Lang and Witbrock 1988). One runs from radius 6.5 in to 0.5, clockwise from the top,
// and the other is its mirror image through the origin.
#include <algorithm>
#include <numbers>

#include <trellis/dataset.hpp>
#include <trellis/maths.hpp>

#include "drawn_rows.hpp"

using namespace trellis;

struct Spirals {
  static constexpr auto help =
      "Two interlocked spirals, labelled 1 and 0, and tested midway between the points";
  static inline const Parameters parameters{
      Integer{"points", 97, "Training points on each spiral", {.low = 2}},
      Real{"turns", 3, "Turns of each spiral", positive},
      Real{"noise", 0, "Standard deviation of the Gaussian noise on the training points",
           non_negative}};

  /// The points numbered `first`, `first` + 2 ... up to `last`, each with its mirror image.
  TRELLIS_KERNEL static void sample(Rows& rows, std::size_t first, std::size_t last, double turns) {
    using V = Vec<double>;
    const std::size_t points = (last - first) / 2 + 1;
    rows.reserve(2 * points, 2, 1);
    std::array<double, 4 * V::size> cells{};
    std::array<double, 2 * V::size> labels{};
    std::array<double, V::size> steps{};
    for (std::size_t index = 0; index < V::size; ++index) {
      labels[2 * index] = 1;
      steps[index] = 2 * index;
    }
    for (std::size_t point = 0; point < points; point += V::size) {
      const V share = (V::load(steps.data()) + (first + 2 * point)) / last;
      const V angle = 2 * std::numbers::pi * turns * share;
      const V radius = 6.5 - 6 * share;
      const auto x = (radius * sin(angle)).numbers();
      const auto y = (radius * cos(angle)).numbers();
      for (std::size_t index = 0; index < V::size; ++index) {
        cells[4 * index + 2] = -(cells[4 * index] = x[index]);
        cells[4 * index + 3] = -(cells[4 * index + 1] = y[index]);
      }
      const std::size_t count = 2 * std::min(V::size, points - point);
      rows.features.insert(rows.features.end(), cells.begin(), cells.begin() + 2 * count);
      rows.targets.insert(rows.targets.end(), labels.begin(), labels.begin() + count);
      rows.count += count;
    }
  }

  static void read(Dataset& data, const Settings& settings) {
    check_dataset_size(settings, "points", 4 * settings.real("points"), 3);
    const std::size_t halves = 2 * (settings.count("points") - 1);
    sample(data.rows, 0, halves, settings.real("turns"));
    sample(data.test, 1, halves, settings.real("turns"));
  }

  static void generate(Dataset& data, const Settings& settings, Random& random) {
    if (const double noise = settings.real("noise"); noise > 0) {
      data.draw = [noise, clean = std::make_shared<const Rows>(data.rows)](
                      Rows& rows, std::uint64_t, Random& own) {
        const std::size_t row = own.below(clean->count);
        const double x = clean->features[2 * row] + noise * own.normal();
        const double y = clean->features[2 * row + 1] + noise * own.normal();
        rows.add({x, y}, {clean->targets[row]});
      };
      add_noise(data.rows.features, noise, random);
    }
  }
};

TRELLIS_DATASET(Spirals, "spirals")
