#include "truth_table.hpp"

using namespace trellis;

struct Xor {
  static constexpr auto help = "Exclusive or: the four patterns of two bits";
  static inline const Parameters parameters{coding_parameter()};

  static void read(Dataset& data, const Settings& settings) {
    add_truth_table(data, settings, 2, is_odd);
  }
};

TRELLIS_DATASET(Xor, "xor")
