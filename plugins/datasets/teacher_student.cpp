// y = Σ c f(w·x) for standard normal x. The teacher's weights are normal with variance 1 / fan-in.
#include <algorithm>
#include <cmath>
#include <numeric>

#include <trellis/dataset.hpp>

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

  static void generate(Dataset& data, const Settings& settings, Random& random) {
    check_dataset_size(settings, "units", settings.real("units"), settings.real("inputs"));
    check_dataset_size(settings, "points", settings.real("points") + settings.real("test_points"),
                       settings.real("inputs") + 1);
    const std::size_t inputs = settings.count("inputs");
    const std::size_t units = settings.count("units");
    const bool is_tanh = settings.is("activation", "tanh");
    const bool is_relu = settings.is("activation", "relu");
    const std::vector<double> hidden = normals(random, units * inputs, 1.0 / inputs);
    const std::vector<double> output = normals(random, units, 1.0 / units);
    auto sample = [=, x = std::vector<double>(inputs)](Rows& rows, Random& own,
                                                       double noise) mutable {
      own.normal(x);
      double y = noise * own.normal();
      for (std::size_t unit = 0; unit < units; ++unit) {
        const double sum = std::inner_product(x.begin(), x.end(), &hidden[unit * inputs], 0.0);
        y += output[unit] * (is_tanh ? portable::tanh(sum) : is_relu ? std::max(sum, 0.0) : sum);
      }
      rows.add(x, std::array{y});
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
