// Adam (Kingma and Ba 2015), as torch.optim.Adam. At step t:
//   m ← beta1 m + (1 - beta1) g,   v ← beta2 v + (1 - beta2) g²
//   w ← w - lr (m / (1 - beta1^t)) / (√(v / (1 - beta2^t)) + eps)
// AMSGrad (Reddi et al. 2018) divides by the largest v so far.
#include "moments.hpp"

struct Adam {
  static constexpr auto help = "Adam: divides the gradient's running mean by its running RMS";
  static inline const std::tuple parameters{moments::lr(0.001), moments::beta1(), moments::beta2(),
                                            moments::eps(), moments::amsgrad()};
  static constexpr std::size_t weight_state = 3;
  static constexpr std::size_t run_state = 2;

  void operator()(auto& step, auto lr, auto beta1, auto beta2, auto eps, bool amsgrad) const {
    moments::AdamStep(step.state, lr, beta1, beta2, eps).apply(step, amsgrad, [](auto w) {
      return w;
    });
  }
};
TRELLIS_RULE(Adam, "adam")
