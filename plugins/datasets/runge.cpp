// Runge's function, y = 1 / (1 + 25 x^2), at equidistant points of [-1, 1].
#include <trellis/dataset.hpp>

using namespace trellis;

struct Runge {
  static constexpr auto help = "Runge's function 1 / (1 + 25 x^2) on [-1, 1]";
  static inline const Parameters parameters{
      Integer{"points", 21, "Equidistant training points", {.low = 1, .high = 1e8}},
      Integer{"test_points", 101, "Equidistant test points", {.low = 0, .high = 1e8}}};

  static void sample(Rows& rows, std::size_t points) {
    rows.reserve(points, 1, 1);
    for (; rows.count < points; ++rows.count) {
      const double x = rows.features.emplace_back(grid_point(-1, 1, rows.count, points));
      rows.targets.push_back(1 / (1 + 25 * (x * x)));
    }
  }

  static void read(Dataset& data, const Settings& settings) {
    sample(data.rows, settings.count("points"));
    sample(data.test, settings.count("test_points"));
  }
};

TRELLIS_DATASET(Runge, "runge")
