// Shrink and perturb (Ash and Adams 2020). After every step, or every `every`-th:
//   w ← shrink w + std ε,  where ε is drawn from N(0, 1) for each weight
#include <trellis/transform.hpp>

using namespace trellis;

struct ShrinkPerturb {
  static constexpr auto help = "Shrinks the weights and adds normal noise, to keep them trainable";
  static inline const std::tuple parameters{
      Real{"shrink", 0.9999, "Multiplies the weights; 1 leaves them as they are", zero_to_one},
      Real{"std", 1e-4, "The standard deviation of the noise", non_negative},
      Integer{"every", 1, "The number of steps between two applications", at_least_one}};
  static constexpr std::size_t weight_state = 1;

  void on_weights(auto& step, auto shrink, auto deviation, std::int64_t every) const {
    if (step.number % every == 0) {
      step.draw_normal(0);
      step.update([=](auto& w, auto /*g*/, auto noise) { w = fma(deviation, noise, shrink * w); });
    }
  }
};
TRELLIS_TRANSFORM(ShrinkPerturb, "shrink_perturb")
