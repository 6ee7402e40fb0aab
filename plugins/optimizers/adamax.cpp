// AdaMax (Kingma and Ba 2015), as torch.optim.Adamax. At step t:
//   m ← beta1 m + (1 - beta1) g,   u ← max(beta2 u, |g| + eps)
//   w ← w - lr m / ((1 - beta1^t) u)
#include "moments.hpp"

using namespace trellis;

struct Adamax {
  static constexpr auto help = "Adamax: the variant of Adam that uses the infinity norm";
  static inline const std::tuple parameters{
      moments::lr(0.002), moments::beta1(),
      Real{"beta2", 0.999, "Decay rate of the running infinity norm", below_one}, moments::eps()};
  static constexpr std::size_t weight_state = 2;
  static constexpr std::size_t run_state = 1;

  void operator()(auto& step, auto lr, auto beta1, auto beta2, auto eps) const {
    auto& [correction] = step.state;
    moments::average(correction, beta1, 1);
    const auto rate = lr / correction;
    step.update([=](auto& w, auto g, auto& m, auto& u) {
      moments::average(m, beta1, g);
      u = at_least(abs(g) + eps, beta2 * u);
      w = fma(-rate, m / u, w);
    });
  }
};
TRELLIS_RULE(Adamax, "adamax")
