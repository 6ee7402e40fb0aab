// RMSprop (Tieleman and Hinton 2012; centred by Graves 2013), as torch.optim.RMSprop:
//   v ← alpha v + (1 - alpha) g²,   m ← alpha m + (1 - alpha) g if centered, else 0
//   b ← momentum b + g / (√(v - m²) + eps),   w ← w - lr b
#include "moments.hpp"

using namespace trellis;

struct RmsProp {
  static constexpr auto help = "RMSprop: divides the gradient by its running RMS";
  static inline const std::tuple parameters{
      moments::lr(0.01),
      Real{"alpha", 0.99, "Decay rate of the squared gradient's running mean", zero_to_one},
      moments::eps(), Real{"momentum", 0, "Momentum factor", non_negative},
      Flag{"centered", false, "Divide by the gradient's running standard deviation instead"}};
  static constexpr std::size_t weight_state = 3;

  void operator()(auto& step, auto lr, auto alpha, auto eps, auto momentum, bool centered) const {
    const auto move = [=](auto& w, auto g, auto& b, auto variance) {
      b = fma(momentum, b, g / (sqrt(variance) + eps));
      w = fma(-lr, b, w);
    };
    if (centered) {
      step.update([=](auto& w, auto g, auto& b, auto& v, auto& m) {
        moments::average_square(v, alpha, g);
        moments::average(m, alpha, g);
        move(w, g, b, at_least(fma(-m, m, v), 0));  // rounding can take it below 0
      });
    } else {
      step.update([=](auto& w, auto g, auto& b, auto& v) {
        moments::average_square(v, alpha, g);
        move(w, g, b, v);
      });
    }
  }
};
TRELLIS_RULE(RmsProp, "rmsprop")
