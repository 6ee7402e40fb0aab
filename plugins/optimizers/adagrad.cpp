// AdaGrad (Duchi et al. 2011), as torch.optim.Adagrad. At step t:
//   s ← s + g²,   w ← w - lr / (1 + (t - 1) lr_decay) g / (√s + eps)
#include "moments.hpp"

using namespace trellis;

struct Adagrad {
  static constexpr auto help =
      "Adagrad: divides the gradient by the square root of its accumulated squares";
  static inline const std::tuple parameters{
      Real{"initial_accumulator_value", 0, "The initial value of the accumulated squares",
           non_negative},
      moments::lr(0.01),
      Real{"lr_decay", 0,
           "The learning rate is divided by 1 + `lr_decay` times the number of steps taken",
           non_negative},
      moments::eps(1e-10)};
  static constexpr std::size_t weight_state = 1;

  void start(auto& step, auto initial, auto... /*others*/) const {
    step.update([=](auto& /*w*/, auto /*g*/, auto& sum) { sum = initial; });
  }

  void operator()(auto& step, auto /*initial*/, auto lr, auto lr_decay, auto eps) const {
    const auto rate = lr / fma(lr_decay, step.number - 1, 1);
    step.update([=](auto& w, auto g, auto& sum) {
      sum = fma(g, g, sum);
      w = fma(-rate, g / (sqrt(sum) + eps), w);
    });
  }
};
TRELLIS_RULE(Adagrad, "adagrad")
