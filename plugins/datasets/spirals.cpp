// Two spirals (Lang and Witbrock 1988). One runs from radius 6.5 in to 0.5, clockwise from the top,
// and the other is its mirror image through the origin.
#include <numbers>
#include <numeric>

#include <trellis/dataset.hpp>
#include <trellis/maths.hpp>

using namespace trellis;

struct Spirals {
  static constexpr auto help =
      "Two interlocked spirals, labelled 1 and 0, and tested midway between the points";
  static inline const Parameters parameters{
      Integer{"points", 97, "Training points on each spiral", {.low = 2}},
      Real{"turns", 3, "Turns of each spiral", positive},
      Real{"noise", 0, "Standard deviation of the Gaussian noise on the training points",
           non_negative}};

  static void read(Dataset& data, const Settings& settings) {
    check_dataset_size(settings, "points", 4 * settings.real("points"), 3);
    const std::size_t halves = 2 * (settings.count("points") - 1);
    const double turns = settings.real("turns");
    data.rows.reserve(halves + 2, 2, 1);
    data.test.reserve(halves, 2, 1);
    using V = Vec<double>;
    std::array<double, V::size> x{};
    std::array<double, V::size> y{};
    for (std::size_t first = 0; first <= halves; first += V::size) {
      std::iota(x.begin(), x.end(), first);
      const V share = V::load(x.data()) / static_cast<double>(halves);
      const V angle = 2 * std::numbers::pi * turns * share;
      const V radius = 6.5 - 6 * share;
      (radius * sin(angle)).store(x.data());
      (radius * cos(angle)).store(y.data());
      for (std::size_t index = 0; index < V::size && first + index <= halves; ++index) {
        Rows& rows = (first + index) % 2 == 0 ? data.rows : data.test;
        rows.add({x[index], y[index]}, {1});
        rows.add({-x[index], -y[index]}, {0});
      }
    }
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
      for (double& coordinate : data.rows.features) {
        coordinate += noise * random.normal();
      }
    }
  }
};

TRELLIS_DATASET(Spirals, "spirals")
