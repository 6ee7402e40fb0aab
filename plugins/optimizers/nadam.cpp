// Adam with Nesterov's momentum (Dozat 2016), as torch.optim.NAdam. With Adam's m and v, and
// μ(t) = beta1 (1 - 0.96^(t momentum_decay) / 2), whose product up to step t is Π(t):
//   w ← w - lr (μ(t+1) m / (1 - Π(t+1)) + (1 - μ(t)) g / (1 - Π(t))) / (√(v / (1 - beta2^t)) + eps)
#include "moments.hpp"

using namespace trellis;

struct NAdam {
  static constexpr auto help = "NAdam: Adam with Nesterov momentum";
  static inline const auto parameters = std::tuple_cat(
      std::tuple{moments::lr(0.002), moments::beta1(), moments::beta2(), moments::eps(),
                 Real{"momentum_decay", 0.004, "How fast the momentum rises towards `beta1`",
                      non_negative}},
      moments::decay_parameters());
  static constexpr std::size_t weight_state = 2;
  static constexpr std::size_t run_state = 3;
  static constexpr auto& decouples_decay = moments::if_asked;

  void operator()(auto& step, auto lr, auto beta1, auto beta2, auto eps, auto momentum_decay,
                  auto weight_decay, bool is_decoupled) const {
    constexpr double log_of_base = -0.040821994520255166;  // ln 0.96
    const auto momentum_at = [&](std::int64_t number) {
      return beta1 * fma(exp(log_of_base * number * momentum_decay), -0.5, 1);
    };
    auto& [correction, momentum, product] = step.state;
    if (step.number == 1) {
      momentum = product = momentum_at(1);
    }
    const auto gradient_rate = lr * (1 - momentum) / (1 - product);
    momentum = momentum_at(step.number + 1);
    product *= momentum;
    const auto mean_rate = lr * momentum / (1 - product);
    moments::average(correction, beta2, 1);
    const auto unbias = 1 / sqrt(correction);
    const moments::Decay decay(lr, weight_decay, is_decoupled);
    step.update([=](auto& w, auto g, auto& m, auto& v) {
      decay(w, g);
      moments::average(m, beta1, g);
      moments::average_square(v, beta2, g);
      w -= fma(mean_rate, m, gradient_rate * g) / fma(sqrt(v), unbias, eps);
    });
  }
};
TRELLIS_RULE(NAdam, "nadam")
