// Points in general position with labels by coin toss, as in Cover's counting theorem (1965).
#include <trellis/dataset.hpp>

using namespace trellis;

struct RandomLabels {
  static constexpr auto help = "Standard normal points, each labelled -1 or 1 at random";
  static inline const Parameters parameters{
      Integer{"points", 40, "The number of points", at_least_one},
      Integer{"inputs", 20, "The number of input dimensions", at_least_one}};

  static void generate(Dataset& data, const Settings& settings, Random& random) {
    check_dataset_size(settings, "points", settings.real("points"), settings.real("inputs"));
    data.schema.two_values = {-1, 1};
    std::vector<double> point(settings.count("inputs"));
    data.rows.reserve(settings.count("points"), point.size(), 1);
    for (std::size_t left = settings.count("points"); left > 0; --left) {
      random.normal(point);
      data.rows.add(point, std::array{random.below(2) == 0 ? -1.0 : 1.0});
    }
  }
};

TRELLIS_DATASET(RandomLabels, "random_labels")
