#include "probes.hpp"

using namespace trellis;

struct RandomPatterns {
  static constexpr auto help = "Random patterns of ±1, for measuring a Hopfield memory's capacity";
  static inline const Parameters parameters = with_probe_parameters(
      {Integer{"patterns", 10, "The number of patterns to store", at_least_one},
       Integer{"units", 100, "The number of units in a pattern", at_least_one}});
  static inline const Words split_keys{"seed"};

  static void generate(Dataset& data, const Settings& settings, Random& random) {
    check_dataset_size(settings, "patterns", settings.real("patterns"), 2 * settings.real("units"));
    std::vector<double> pattern(settings.count("units"));
    data.rows.reserve(settings.count("patterns"), pattern.size(), pattern.size());
    for (std::size_t left = settings.count("patterns"); left > 0; --left) {
      for (double& unit : pattern) {
        unit = random.below(2) == 0 ? -1 : 1;
      }
      store_pattern(data, pattern);
    }
    make_probes(data, settings, random);
  }
};

TRELLIS_DATASET(RandomPatterns, "random_patterns")
