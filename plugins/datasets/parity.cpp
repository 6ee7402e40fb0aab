#include "truth_table.hpp"

using namespace trellis;

struct Parity {
  static constexpr auto help = "Whether an odd number of bits is set, for every pattern";
  static inline const Parameters parameters{
      Integer{"bits", 3, "The number of bits", {.low = 1, .high = 24}}, coding_parameter()};

  static void read(Dataset& data, const Settings& settings) {
    add_truth_table(data, settings, settings.count("bits"), is_odd);
  }
};

TRELLIS_DATASET(Parity, "parity")
