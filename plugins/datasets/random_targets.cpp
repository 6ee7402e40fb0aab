// Nothing to learn but the rows themselves, as in Sohl-Dickstein's maps of trainability (2024).
#include <trellis/dataset.hpp>

#include "drawn_rows.hpp"

using namespace trellis;

struct RandomTargets {
  static constexpr auto help = "Standard normal points, each with standard normal targets";
  static inline const Parameters parameters{
      Integer{"inputs", 16, "The number of input dimensions", at_least_one},
      Integer{"outputs", 1, "The number of targets", at_least_one},
      Integer{"points", 100, "Training points", at_least_one},
      Integer{"test_points", 0, "Test points", non_negative}};

  static void generate(Dataset& data, const Settings& settings, Random& random) {
    check_dataset_size(settings, "points", settings.real("points") + settings.real("test_points"),
                       settings.real("inputs") + settings.real("outputs"));
    const std::size_t inputs = settings.count("inputs");
    const std::size_t outputs = settings.count("outputs");
    data.draw = [inputs, row = std::vector<double>(inputs + outputs)](Rows& rows, std::uint64_t,
                                                                      Random& own) mutable {
      own.normal(row);
      rows.add(std::span(row).first(inputs), std::span(row).subspan(inputs));
    };
    draw_fixed_sets(data, settings, random, inputs, outputs);
  }
};

TRELLIS_DATASET(RandomTargets, "random_targets")
