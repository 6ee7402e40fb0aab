#include <trellis/metric.hpp>

struct Rmse {
  static constexpr auto help = "The root mean square error, in the target's units; always measured";
  static constexpr auto judges = trellis::Judges::numbers;
  static constexpr auto better = trellis::Better::lower;

  auto of_sample(const auto& sample, const auto& units) const {
    decltype(sample.output(0)) sum = 0;
    for (std::size_t index = 0; index < sample.size; ++index) {
      sum += square(units.scale(index) * (sample.output(index) - sample.target(index)));
    }
    return sum;
  }
  auto from_sum(auto sum, std::size_t rows, std::size_t outputs) const {
    return sqrt(sum / (rows * outputs));
  }
};
TRELLIS_METRIC(Rmse, "rmse")
