// The adding problem (Hochreiter and Schmidhuber 1997, as Arjovsky et al. 2016 pose it).
#include <trellis/dataset.hpp>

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
    const std::size_t half = length / 2;
    std::vector<double> row(2 * length);
    // In this order, more training sequences change nothing else.
    for (const auto& [rows, key] : {std::pair{&data.test, "test_points"}, {&data.rows, "points"}}) {
      const std::size_t count = settings.count(key);
      rows->reserve(count, row.size(), 1);
      while (rows->count < count) {
        for (std::size_t step = 0; step < length; ++step) {
          row[2 * step] = random.uniform();
          row[2 * step + 1] = 0;
        }
        const std::size_t early = random.below(half);
        const std::size_t late = half + random.below(length - half);
        row[2 * early + 1] = row[2 * late + 1] = 1;
        rows->add(row, std::array{row[2 * early] + row[2 * late]});
      }
    }
  }
};

TRELLIS_DATASET(Adding, "adding")
