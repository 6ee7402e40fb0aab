// AdaDelta (Zeiler 2012), as torch.optim.Adadelta:
//   v ← rho v + (1 - rho) g²,   Δ = g √((u + eps) / (v + eps))
//   u ← rho u + (1 - rho) Δ²,   w ← w - lr Δ
#include "moments.hpp"

using namespace trellis;

struct Adadelta {
  static constexpr auto help =
      "Adadelta: scales the gradient by the ratio of the running RMS of the steps to that of the "
      "gradients";
  static inline const std::tuple parameters{
      moments::lr(1), Real{"rho", 0.9, "Decay rate of both running averages", zero_to_one},
      Real{"eps", 1e-6, "Added to both mean squares", positive}};
  static constexpr std::size_t weight_state = 2;

  void operator()(auto& step, auto lr, auto rho, auto eps) const {
    step.update([=](auto& w, auto g, auto& v, auto& u) {
      moments::average_square(v, rho, g);
      const auto change = g * sqrt((u + eps) / (v + eps));
      moments::average_square(u, rho, change);
      w = fma(-lr, change, w);
    });
  }
};
TRELLIS_RULE(Adadelta, "adadelta")
