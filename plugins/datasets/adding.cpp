// The adding problem (Hochreiter and Schmidhuber 1997, as Arjovsky et al. 2016 pose it).
#include <trellis/dataset.hpp>

#include "drawn_rows.hpp"

using namespace trellis;

struct Adding {
  static constexpr auto help =
      "The sum of two marked values of a sequence; `reshape(length, 2)` gives [time, channel]";
  static inline const Parameters parameters{
      Integer{"length", 50, "Time steps, each with a value and a mark", {.low = 2}},
      Integer{"points", 6400, "Training sequences", at_least_one},
      Integer{"test_points", 1000, "Test sequences", non_negative}};

  static void read(Dataset& data, const Settings& settings) {
    check_dataset_size(settings, "points", settings.real("points") + settings.real("test_points"),
                       2 * settings.real("length") + 1);
    data.schema.targets = {{"sum"}};
  }

  static void generate(Dataset& data, const Settings& settings, Random& random) {
    const std::size_t length = settings.count("length");
    data.draw = [length, values = std::vector<double>(length),
                 row = std::vector<double>(2 * length)](Rows& rows, std::uint64_t,
                                                        Random& own) mutable {
      own.uniform(values);
      for (std::size_t step = 0; step < length; ++step) {
        row[2 * step] = values[step];
        row[2 * step + 1] = 0;
      }
      const std::size_t half = length / 2;
      const std::size_t early = own.below(half);
      const std::size_t late = half + own.below(length - half);
      row[2 * early + 1] = row[2 * late + 1] = 1;
      rows.add(row, std::array{row[2 * early] + row[2 * late]});
    };
    draw_fixed_sets(data, settings, random, 2 * length, 1);
  }
};

TRELLIS_DATASET(Adding, "adding")
