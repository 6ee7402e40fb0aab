// Gradient descent with momentum, as torch.optim.SGD:
//   b ← momentum b + (1 - dampening) g   (b = g at the first step)
//   w ← w - lr b,  or with Nesterov's look-ahead  w ← w - lr (g + momentum b)
#include <trellis/rule.hpp>

using namespace trellis;

struct Sgd {
  static constexpr auto help = "Stochastic gradient descent, optionally with momentum";
  static inline const std::tuple parameters{
      Real{"lr", 0.001, "Learning rate", non_negative},
      Real{"momentum", 0, "Momentum factor", non_negative},
      Real{"dampening", 0, "Dampening of the momentum: the gradient is weighted by 1 minus this",
           zero_to_one},
      Flag{"nesterov", false, "Use Nesterov momentum"}};
  static constexpr std::size_t weight_state = 1;

  void operator()(auto& step, auto lr, auto momentum, auto dampening, bool nesterov) const {
    // Adding 0 clears the sign of a zero, so that all three loops give a lane the same bits.
    const auto kept = select(momentum == 0, 1, step.number == 1 ? 1 : 1 - dampening);
    if (!any(momentum != 0)) {
      step.update([=](auto& w, auto g) { w = fma(-lr, g + 0, w); });
    } else if (nesterov) {
      step.update([=](auto& w, auto g, auto& b) {
        b = fma(momentum, b, fma(kept, g, 0));
        w = fma(-lr, fma(momentum, b, g + 0), w);
      });
    } else {
      step.update([=](auto& w, auto g, auto& b) {
        b = fma(momentum, b, fma(kept, g, 0));
        w = fma(-lr, b, w);
      });
    }
  }
};
TRELLIS_RULE(Sgd, "sgd")
