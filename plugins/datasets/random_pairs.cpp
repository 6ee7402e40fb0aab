// For linear associators: Hebb's rule recalls orthonormal inputs exactly, and others with
// crosstalk.
#include <cmath>
#include <numeric>

#include <trellis/dataset.hpp>

using namespace trellis;

struct RandomPairs {
  static constexpr auto help = "Random input vectors of length 1, each with a random target of ±1";
  static inline const Parameters parameters{
      Integer{"pairs", 8, "The number of pairs", at_least_one},
      Integer{"inputs", 32, "Dimensions of an input", at_least_one},
      Integer{"outputs", 8, "Dimensions of a target", at_least_one},
      Flag{"orthogonal", false, "Whether the inputs are made orthogonal to one another"}};

  static void remove_component(std::vector<double>& vector, const double* unit) {
    const double length = std::inner_product(vector.begin(), vector.end(), unit, 0.0);
    for (double& element : vector) {
      element -= length * *unit++;
    }
  }

  static void generate(Dataset& data, const Settings& settings, Random& random) {
    check_dataset_size(settings, "pairs", settings.real("pairs"),
                       settings.real("inputs") + settings.real("outputs"));
    const std::size_t pairs = settings.count("pairs");
    const bool is_orthogonal = settings.flag("orthogonal");
    std::vector<double> input(settings.count("inputs"));
    std::vector<double> target(settings.count("outputs"));
    if (is_orthogonal && pairs > input.size()) {
      throw settings.error("pairs", "there cannot be more orthogonal vectors than dimensions");
    }
    data.schema.two_values = target.size() == 1 ? std::vector{-1.0, 1.0} : std::vector<double>{};
    data.rows.reserve(pairs, input.size(), target.size());
    for (std::size_t pair = 0; pair < pairs; ++pair) {
      random.normal(input);
      // Gram-Schmidt twice over, which makes it orthogonal to rounding.
      for (std::size_t step = 0; is_orthogonal && step < 2 * pair; ++step) {
        remove_component(input, &data.rows.features[step % pair * input.size()]);
      }
      const double length =
          std::sqrt(std::inner_product(input.begin(), input.end(), input.begin(), 0.0));
      for (double& element : input) {
        element /= length;
      }
      for (double& element : target) {
        element = random.below(2) == 0 ? -1 : 1;
      }
      data.rows.add(input, target);
    }
  }
};

TRELLIS_DATASET(RandomPairs, "random_pairs")
