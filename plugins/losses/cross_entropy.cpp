// Several outputs z: -Σ t ln softmax(z). One output: -t ln σ(z) - (1 - t) ln(1 - σ(z)).
#include <trellis/loss.hpp>

struct CrossEntropy {
  static constexpr auto help =
      "Softmax cross-entropy on logits, or binary cross-entropy if there is one output";
  static constexpr auto reduction = trellis::Reduction::mean_of_samples;
  static constexpr auto task = trellis::Task::classification;
  static constexpr bool takes_soft_targets = true;

  template <class V>
  V of_sample(const auto& sample, const V& scale) const {
    if (sample.size == 1) {
      const V logit = sample.output(0);
      sample.set_result(0, scale * (sigmoid(logit) - sample.target(0)));
      return softplus(-abs(logit)) + fma(-logit, sample.target(0), at_least(logit, 0));
    }
    const auto [highest, total] = exponentiate(sample);
    const V share = 1 / total;
    V loss = log(total);
    for (std::size_t index = 0; index < sample.size; ++index) {
      loss = fma(sample.target(index), highest - sample.output(index), loss);
      sample.set_result(index, scale * fma(sample.result(index), share, -sample.target(index)));
    }
    return loss;
  }

  void predict(const auto& sample) const {
    if (sample.size == 1) {
      sample.set_result(0, sigmoid(sample.output(0)));
      return;
    }
    const auto total = exponentiate(sample).second;
    for (std::size_t index = 0; index < sample.size; ++index) {
      sample.set_result(index, sample.result(index) / total);
    }
  }

  /// Sets the results to exp(z - highest z), and returns the highest z and their sum.
  static auto exponentiate(const auto& sample) {
    auto highest = sample.output(0);
    for (std::size_t index = 1; index < sample.size; ++index) {
      highest = at_least(highest, sample.output(index));
    }
    decltype(highest) total = 0;
    for (std::size_t index = 0; index < sample.size; ++index) {
      const auto power = exp(sample.output(index) - highest);
      sample.set_result(index, power);
      total += power;
    }
    return std::pair{highest, total};
  }
};
TRELLIS_LOSS(CrossEntropy, "cross_entropy")
