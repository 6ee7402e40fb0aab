// The data of "Toy Models of Superposition" (Elhage et al. 2022).
#include <trellis/dataset.hpp>

#include "drawn_rows.hpp"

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
    const std::size_t inputs = settings.count("inputs");
    data.draw = [probability, drawn = std::vector<double>(2 * inputs),
                 row = std::vector<double>(inputs)](Rows& rows, std::uint64_t,
                                                    Random& own) mutable {
      own.uniform(drawn);
      for (std::size_t index = 0; index < row.size(); ++index) {
        // As a product, since the CPU could not foresee a branch.
        row[index] = drawn[2 * index] * static_cast<int>(drawn[2 * index + 1] < probability);
      }
      rows.add(row, {});
    };
    draw_fixed_sets(data, settings, random, inputs, 0);
  }
};

TRELLIS_DATASET(SparseFeatures, "sparse_features")
