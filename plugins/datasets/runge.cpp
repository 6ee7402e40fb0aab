// Runge's function, y = 1 / (1 + 25 x^2), at equidistant points of [-1, 1].
#include <trellis/dataset.hpp>
#include <trellis/large_arrays.hpp>
#include <trellis/maths.hpp>

using namespace trellis;

struct Runge {
  static constexpr auto help = "Runge's function 1 / (1 + 25 x^2) on [-1, 1]";
  static inline const Parameters parameters{
      Integer{"points", 21, "Equidistant training points", {.low = 1, .high = 1e8}},
      Integer{"test_points", 101, "Equidistant test points", {.low = 0, .high = 1e8}}};

  static void sample(Rows& rows, std::size_t points) {
    rows.reserve(points, 1, 1);
    using V = Vec<double>;
    std::array<double, 512> xs{};
    std::array<double, xs.size()> ys{};
    while (rows.count < points) {
      const std::size_t count = std::min(xs.size(), points - rows.count);
      grid_points(-1, 1, rows.count, points, std::span(xs).first(count));
      for (std::size_t index = 0; index < count; index += V::size) {
        (1 / (1 + 25 * square(V::load(&xs[index])))).store(&ys[index]);
      }
      rows.features.insert(rows.features.end(), xs.begin(), xs.begin() + count);
      rows.targets.insert(rows.targets.end(), ys.begin(), ys.begin() + count);
      rows.count += count;
    }
  }

  static void read(Dataset& data, const Settings& settings) {
    sample(data.rows, settings.count("points"));
    sample(data.test, settings.count("test_points"));
  }
};

TRELLIS_DATASET(Runge, "runge")
