// Lion (Chen et al. 2023), as optax.lion but with no weight decay unless it is asked for:
//   w ← w - lr (sign(beta1 m + (1 - beta1) g) + weight_decay w),   m ← beta2 m + (1 - beta2) g
#include "moments.hpp"

using namespace trellis;

struct Lion {
  static constexpr auto help = "Lion: steps by the sign of the gradient's running mean";
  static inline const std::tuple parameters{
      moments::lr(1e-4),
      Real{"beta1", 0.9, "The weight of the running mean in the average whose sign is taken",
           below_one},
      Real{"beta2", 0.99, "Decay rate of the gradient's running mean", below_one},
      moments::decoupled_decay(0)};
  static constexpr std::size_t weight_state = 1;
  static constexpr auto& decouples_decay = moments::always;

  void operator()(auto& step, auto lr, auto beta1, auto beta2, auto decay) const {
    step.update([=](auto& w, auto g, auto& m) {
      w = fma(-lr, fma(decay, w, sign(fma(beta1, m, (1 - beta1) * g))), w);
      moments::average(m, beta2, g);
    });
  }
};
TRELLIS_RULE(Lion, "lion")
