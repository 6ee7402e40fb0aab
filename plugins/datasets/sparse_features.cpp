// The data of "Toy Models of Superposition" (Elhage et al. 2022).
#include <trellis/dataset.hpp>

using namespace trellis;

struct SparseFeatures {
  static constexpr auto help = "Features that are mostly 0, else uniform; the target is the input";
  static inline const Parameters parameters{
      Integer{"inputs", 5, "The number of features", at_least_one},
      Real{"probability", 0.05, "That a feature is uniform between 0 and 1, and not 0",
           zero_to_one},
      Integer{"points", 10'000, "Training rows", at_least_one},
      Integer{"test_points", 1000, "Test rows", non_negative}};

  static void generate(Dataset& data, const Settings& settings, Random& random) {
    check_dataset_size(settings, "points", settings.real("points") + settings.real("test_points"),
                       2 * settings.real("inputs"));
    data.targets_are_inputs = true;
    const double probability = settings.real("probability");
    // In this order, more training rows change nothing else.
    for (const auto& [rows, key] : {std::pair{&data.test, "test_points"}, {&data.rows, "points"}}) {
      rows->count = settings.count(key);
      rows->features.resize(rows->count * settings.count("inputs"));
      for (double& feature : rows->features) {
        const double value = random.uniform();
        feature = random.uniform() < probability ? value : 0;
      }
    }
  }
};

TRELLIS_DATASET(SparseFeatures, "sparse_features")
