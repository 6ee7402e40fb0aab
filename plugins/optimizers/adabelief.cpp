// AdaBelief (Zhuang et al. 2020), as optax.adabelief. At step t:
//   m ← beta1 m + (1 - beta1) g,   s ← beta2 s + (1 - beta2) (g - m)² + eps_root
//   w ← w - lr (m / (1 - beta1^t)) / (√(s / (1 - beta2^t)) + eps)
#include "moments.hpp"

struct AdaBelief {
  static constexpr auto help = "Adam that divides by how far gradients stray from their mean";
  static inline const std::tuple parameters{
      moments::lr(0.001), moments::beta1(), moments::beta2(), moments::eps(1e-16),
      trellis::Real{"eps_root", 1e-16, "Added to the mean square at every step",
                    trellis::non_negative}};
  static constexpr std::size_t weight_state = 2;
  static constexpr std::size_t run_state = 2;

  void operator()(auto& step, auto lr, auto beta1, auto beta2, auto eps, auto eps_root) const {
    const moments::AdamStep adam(step.state, lr, beta1, beta2, eps);
    step.update([=](auto& w, auto g, auto& m, auto& s) {
      moments::average(m, beta1, g);
      moments::average_square(s, beta2, g - m);
      s += eps_root;
      w = adam.moved(w, m, s);
    });
  }
};
TRELLIS_RULE(AdaBelief, "adabelief")
