#include "truth_table.hpp"

using namespace trellis;

struct Logic {
  static constexpr auto help = "The truth table of a gate with two inputs";
  static inline const Parameters parameters{
      Choice{"gate", {"and", "or", "xor", "nand", "nor", "xnor"}, "The gate"}, coding_parameter()};

  static void read(Dataset& data, const Settings& settings) {
    const std::string& gate = settings.text("gate");
    const bool negates = gate == "nand" || gate == "nor" || gate == "xnor";
    add_truth_table(data, settings, 2, [&](int ones) {
      const bool plain = gate.ends_with("and") ? ones == 2 : gate[0] == 'x' ? ones == 1 : ones > 0;
      return plain != negates;
    });
  }
};

TRELLIS_DATASET(Logic, "logic")
