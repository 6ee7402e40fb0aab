// The slowly changing regression of Dohare et al. (2024), on which networks lose their plasticity.
// The inputs are m bits. The target is Σ v u + c, where a unit u is 1 if
//   w·x + b > beta (m + 1) - (m - Σ w + b) / 2,
// and otherwise 0. Each of w, b, v and c is -1 or 1.
#include <array>
#include <bit>
#include <cmath>
#include <optional>

#include <fmt/format.h>

#include <trellis/dataset.hpp>

using namespace trellis;

namespace {

using Bits = std::uint64_t;
constexpr std::size_t most_bits = 63;

Bits lowest_bits(std::size_t count) { return (Bits{1} << count) - 1; }

Bits random_bits(Random& random, std::size_t count) {
  const Bits high = random.bits();
  return (high << 32U | random.bits()) & lowest_bits(count);
}

int random_sign(Random& random) { return random.below(2) == 0 ? -1 : 1; }

class ThresholdTeacher {
 public:
  ThresholdTeacher(const Settings& settings, Random& random)
      : inputs_(settings.count("inputs")), bias_(random_sign(random)) {
    const auto inputs = static_cast<double>(inputs_);
    const double threshold = settings.real("beta") * (inputs + 1);
    for (std::size_t left = settings.count("units"); left > 0; --left) {
      // w·x + (m - Σ w) / 2 counts the inputs that agree with their weight.
      const Bits positive_weights = random_bits(random, inputs_);
      const double limit = inputs + 1.5 * random_sign(random) - threshold;
      units_.push_back({positive_weights, static_cast<int>(std::ceil(limit)), random_sign(random)});
    }
  }

  /// The first input is the highest bit.
  void add_row(Rows& rows, Bits input) {
    // Few inputs recur until the slow bits change.
    Known& known = known_[input % known_.size()];
    if (known.input != input) {
      known.input = input;
      known.row.resize(inputs_ + 1);
      for (std::size_t index = 0; index < inputs_; ++index) {
        known.row[index] = static_cast<double>(input >> (inputs_ - 1 - index) & 1U);
      }
      known.row.back() = output(input);
    }
    rows.add(std::span(known.row).first(inputs_), std::span(known.row).last(1));
  }

 private:
  struct Unit {
    Bits positive_weights;
    /// It fires while fewer inputs than this disagree with their weight.
    int limit;
    int output_weight;
  };
  struct Known {
    std::optional<Bits> input;
    std::vector<double> row;
  };

  [[nodiscard]] int output(Bits input) const {
    int sum = bias_;
    for (const Unit& unit : units_) {
      sum += std::popcount(input ^ unit.positive_weights) < unit.limit ? unit.output_weight : 0;
    }
    return sum;
  }

  std::size_t inputs_;
  int bias_;
  std::vector<Unit> units_;
  std::array<Known, 32> known_;
};

class DriftingSamples {
 public:
  DriftingSamples(const Settings& settings, Random& random)
      : teacher(settings, random),
        slow_(settings.count("slow_inputs")),
        fast_(settings.count("inputs") - slow_),
        period_(settings.count("period")),
        slow_seed_(random_bits(random, most_bits)) {}

  void operator()(Rows& rows, std::uint64_t number, Random& random) {
    if (number < period_start_ || number >= period_end_) {
      Random of_period(slow_seed_, Stream::data, number / period_);
      slow_bits_ = random_bits(of_period, slow_);
      period_start_ = number - number % period_;
      period_end_ = period_start_ + period_;
    }
    teacher.add_row(rows, slow_bits_ << fast_ | random_bits(random, fast_));
  }

  ThresholdTeacher teacher;

 private:
  std::size_t slow_;
  std::size_t fast_;
  std::uint64_t period_;
  std::uint64_t slow_seed_;
  /// The slow bits of the samples from `period_start_` to before `period_end_`.
  Bits slow_bits_ = 0;
  std::uint64_t period_start_ = 0;
  std::uint64_t period_end_ = 0;
};

}  // namespace

struct Drifting {
  static constexpr auto help =
      "A stream of random bits, most of which seldom change; the target is a random network's "
      "output";
  static inline const Parameters parameters{
      Integer{"inputs", 20, "The number of input bits", {.low = 1, .high = most_bits}},
      Integer{"slow_inputs", 15, "How many of them are redrawn only once a `period`", non_negative},
      Integer{"period", 10'000, "The samples for which the slow bits stay the same", at_least_one},
      Integer{"units", 100, "The teacher's threshold units", {.low = 1, .high = 1e6}},
      Real{"beta", 0.7, "About the share of the bits that must agree with a unit for it to fire",
           zero_to_one},
      Integer{"points", 1000, "Fixed training rows, in each of which all bits are redrawn",
              at_least_one},
      Integer{"test_points", 0, "Test rows of the same kind", non_negative}};

  static void read(Dataset& data, const Settings& settings) {
    if (settings.count("slow_inputs") > settings.count("inputs")) {
      throw settings.error("slow_inputs",
                           "the data has only " + counted(settings.count("inputs"), "input"));
    }
    check_dataset_size(settings, "points", settings.real("points") + settings.real("test_points"),
                       settings.real("inputs") + 1);
    data.defaults["dataset.stream"] = "true";
  }

  static void generate(Dataset& data, const Settings& settings, Random& random) {
    DriftingSamples samples(settings, random);
    const std::size_t inputs = settings.count("inputs");
    data.draw = samples;
    for (const auto& [rows, key] : {std::pair{&data.test, "test_points"}, {&data.rows, "points"}}) {
      for (std::size_t left = settings.count(key); left > 0; --left) {
        samples.teacher.add_row(*rows, random_bits(random, inputs));
      }
    }
  }
};

TRELLIS_DATASET(Drifting, "drifting")
