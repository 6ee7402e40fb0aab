// AdEMAMix (Pagliardini et al. 2024), as optax.contrib.ademamix. With Adam's m and v, at step t:
//   slow ← beta3 slow + (1 - beta3) g
//   w ← (1 - lr weight_decay) w - lr (m / (1 - beta1^t) + alpha slow) / (√(v / (1 - beta2^t)) +
//   eps)
#include "moments.hpp"

using namespace trellis;

struct AdEmaMix {
  static constexpr auto help = "AdamW with a second, much slower mean of the gradient";
  static inline const std::tuple parameters{
      moments::lr(0.001),
      moments::beta1(),
      moments::beta2(),
      Real{"beta3", 0.9999, "Decay of the slow mean", below_one},
      Real{"alpha", 5, "The weight of the slow mean", non_negative},
      moments::eps(),
      moments::decoupled_decay(0)};
  static constexpr std::size_t weight_state = 3;
  static constexpr std::size_t run_state = 2;
  static constexpr auto& decouples_decay = moments::always;

  void operator()(auto& step, auto lr, auto beta1, auto beta2, auto beta3, auto alpha, auto eps,
                  auto decay) const {
    const moments::AdamStep adam(step.state, lr, beta1, beta2, eps);
    const auto slow_share = alpha * step.state[0];  // undoes Adam's correction of the mean
    const auto kept = 1 - lr * decay;
    step.update([=](auto& w, auto g, auto& m, auto& v, auto& slow) {
      adam.observe(g, m, v);
      moments::average(slow, beta3, g);
      w = adam.moved(kept * w, fma(slow_share, slow, m), v);
    });
  }
};
TRELLIS_RULE(AdEmaMix, "ademamix")
