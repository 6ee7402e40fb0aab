// Adam (Kingma and Ba 2015), as torch.optim.Adam. At step t:
//   m ← beta1 m + (1 - beta1) g,   v ← beta2 v + (1 - beta2) g²
//   w ← w - lr (m / (1 - beta1^t)) / (√(v / (1 - beta2^t)) + eps)
// AMSGrad (Reddi et al. 2018) divides by the largest v so far.
#include <trellis/rule.hpp>

using namespace trellis;

struct Adam {
  static constexpr auto help = "Steps by the gradient's running mean over its running size";
  static inline const std::tuple parameters{
      Real{"lr", 0.001, "Learning rate", non_negative},
      Real{"beta1", 0.9, "Decay of the mean", below_one},
      Real{"beta2", 0.999, "Decay of the mean square", below_one},
      Real{"eps", 1e-8, "Added to the divisor", non_negative},
      Flag{"amsgrad", false, "Divide by the largest mean square so far"}};
  static constexpr std::size_t weight_state = 3;
  static constexpr std::size_t run_state = 2;

  void operator()(auto& step, auto lr, auto beta1, auto beta2, auto eps, bool amsgrad) const {
    auto& [correction1, correction2] = step.state;  // 1 - beta^t
    correction1 = fma(beta1, correction1, 1 - beta1);
    correction2 = fma(beta2, correction2, 1 - beta2);
    const auto rate = lr / correction1;
    const auto unbias = 1 / sqrt(correction2);
    const auto average = [=](auto g, auto& m, auto& v) {
      m = fma(beta1, m, (1 - beta1) * g);
      v = fma(beta2, v, (1 - beta2) * g * g);
    };
    const auto move = [=](auto& w, auto m, auto v) {
      w = fma(-rate, m / fma(sqrt(v), unbias, eps), w);
    };
    if (amsgrad) {
      step.update([=](auto& w, auto g, auto& m, auto& v, auto& largest) {
        average(g, m, v);
        largest = at_least(v, largest);
        move(w, m, largest);
      });
    } else {
      step.update([=](auto& w, auto g, auto& m, auto& v) {
        average(g, m, v);
        move(w, m, v);
      });
    }
  }
};
TRELLIS_RULE(Adam, "adam")
