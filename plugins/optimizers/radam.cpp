// Rectified Adam (Liu et al. 2020), as torch.optim.RAdam. With Adam's m and v, at step t:
//   ρ∞ = 2 / (1 - beta2) - 1,   ρ = ρ∞ - 2 t beta2^t / (1 - beta2^t)
//   r = √((ρ - 4) (ρ - 2) ρ∞ / ((ρ∞ - 4) (ρ∞ - 2) ρ))
//   w ← w - lr m / (1 - beta1^t),  times r √(1 - beta2^t) / (√v + eps) once ρ > 5
#include "moments.hpp"

using namespace trellis;

struct RAdam {
  static constexpr auto help = "RAdam: Adam with a rectified variance in the first steps";
  static inline const auto parameters = std::tuple_cat(
      std::tuple{moments::lr(0.001), moments::beta1(), moments::beta2(), moments::eps()},
      moments::decay_parameters());
  static constexpr std::size_t weight_state = 2;
  static constexpr std::size_t run_state = 3;
  static constexpr auto& decouples_decay = moments::if_asked;

  void operator()(auto& step, auto lr, auto beta1, auto beta2, auto eps, auto weight_decay,
                  bool is_decoupled) const {
    // The power is kept apart: in float32, 1 - correction2 never reaches 0.
    auto& [correction1, correction2, power] = step.state;
    moments::average(correction1, beta1, 1);
    moments::average(correction2, beta2, 1);
    power = step.number == 1 ? beta2 : power * beta2;
    const auto limit = 2 / (1 - beta2) - 1;
    const auto rho = limit - 2 * step.number * power / correction2;
    const auto is_adaptive = rho > 5;
    const auto rectifier =
        sqrt(correction2 * (rho - 4) * (rho - 2) * limit / ((limit - 4) * (limit - 2) * rho));
    const auto rate = lr / correction1 * select(is_adaptive, rectifier, 1);
    const moments::Decay decay(lr, weight_decay, is_decoupled);
    step.update([=](auto& w, auto g, auto& m, auto& v) {
      decay(w, g);
      moments::average(m, beta1, g);
      moments::average_square(v, beta2, g);
      w = fma(-rate, m / select(is_adaptive, sqrt(v) + eps, 1), w);
    });
  }
};
TRELLIS_RULE(RAdam, "radam")
