// The N-M-N encoder (Ackley, Hinton and Sejnowski 1985): M is the model's `hidden`.
#include <trellis/dataset.hpp>

using namespace trellis;

struct Encoder {
  static constexpr auto help = "One-hot patterns, each of which is its own class";
  static inline const Parameters parameters{
      Integer{"units", 8, "The number of inputs, of outputs and of patterns", {.low = 2}}};

  static void read(Dataset& data, const Settings& settings) {
    check_dataset_size(settings, "units", settings.real("units"), 2 * settings.real("units"));
    std::vector<double> pattern(settings.count("units"));
    Column target{"unit"};
    for (std::size_t unit = 0; unit < pattern.size(); ++unit) {
      pattern[unit] = 1;
      data.rows.add(pattern, std::array{static_cast<double>(unit)});
      pattern[unit] = 0;
      target.categories.push_back(std::to_string(unit + 1));
    }
    data.schema.targets = {target};
  }
};

TRELLIS_DATASET(Encoder, "encoder")
