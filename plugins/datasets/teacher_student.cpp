// y = Σ c f(w·x) for standard normal x. The teacher's weights are normal with variance 1 / fan-in.
#include <algorithm>
#include <cmath>

#include <trellis/dataset.hpp>
#include <trellis/maths.hpp>

using namespace trellis;

struct TeacherStudent {
  static constexpr auto help =
      "The outputs of a random network with one hidden layer, for the model to learn";
  static inline const Parameters parameters{
      Integer{"inputs", 10, "The number of the teacher's inputs", at_least_one},
      Integer{"units", 4, "The number of the teacher's hidden units", at_least_one},
      Choice{"activation", {"tanh", "relu", "identity"}, "The teacher's activation"},
      Integer{"points", 200, "Training points", at_least_one},
      Integer{"test_points", 1000, "Test points, which are free of noise", non_negative},
      Real{"noise", 0, "Standard deviation of the Gaussian noise on the training targets",
           non_negative}};

  static std::vector<double> normals(Random& random, std::size_t count, double variance) {
    std::vector<double> drawn(count);
    random.normal(drawn);
    std::ranges::for_each(drawn, [&](double& each) { each *= std::sqrt(variance); });
    return drawn;
  }

  using V = Vec<double>;

  /// [input][unit] for [unit][input], with room for a vector to run past its end.
  static std::vector<double> by_input(const std::vector<double>& weights, std::size_t inputs) {
    const std::size_t units = weights.size() / inputs;
    std::vector<double> turned(weights.size() + V::size);
    for (std::size_t at = 0; at < weights.size(); ++at) {
      turned[at % inputs * units + at / inputs] = weights[at];
    }
    return turned;
  }

  TRELLIS_KERNEL static V activate(const V& sums, bool is_tanh, bool is_relu) {
    return is_tanh ? tanh(sums) : is_relu ? select(sums < 0, 0, sums) : sums;
  }

  static void generate(Dataset& data, const Settings& settings, Random& random) {
    check_dataset_size(settings, "units", settings.real("units"), settings.real("inputs"));
    check_dataset_size(settings, "points", settings.real("points") + settings.real("test_points"),
                       settings.real("inputs") + 1);
    const std::size_t inputs = settings.count("inputs");
    const std::size_t units = settings.count("units");
    const bool is_tanh = settings.is("activation", "tanh");
    const bool is_relu = settings.is("activation", "relu");
    const auto hidden = by_input(normals(random, units * inputs, 1.0 / inputs), inputs);
    const std::vector<double> output = normals(random, units, 1.0 / units);
    auto sample = [=, x = std::vector<double>(inputs + 1)](Rows& rows, Random& own,
                                                           double noise) mutable {
      own.normal(x);  // the last one is for the noise
      double y = noise * x.back();
      for (std::size_t first = 0; first < units; first += V::size) {
        V sums = 0;
        for (std::size_t input = 0; input < inputs; ++input) {
          sums += x[input] * V::load(&hidden[input * units + first]);
        }
        std::array<double, V::size> values{};
        activate(sums, is_tanh, is_relu).store(values.data());
        for (std::size_t unit = first; unit < std::min(first + V::size, units); ++unit) {
          y += output[unit] * values[unit - first];
        }
      }
      rows.add(std::span(x).first(inputs), std::array{y});
    };
    const auto fill = [&](Rows& rows, std::size_t points, double noise) {
      rows.reserve(points, inputs, 1);
      while (rows.count < points) {
        sample(rows, random, noise);
      }
    };
    // In this order, more training points or more noise change nothing else.
    const double noise = settings.real("noise");
    fill(data.test, settings.count("test_points"), 0);
    fill(data.rows, settings.count("points"), noise);
    data.draw = [=](Rows& rows, std::uint64_t, Random& own) mutable { sample(rows, own, noise); };
  }
};

TRELLIS_DATASET(TeacherStudent, "teacher_student")
