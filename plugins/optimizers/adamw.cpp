// Adam with decoupled weight decay (Loshchilov and Hutter 2019), as torch.optim.AdamW:
//   w ← (1 - lr weight_decay) w,  and then a step of Adam
#include "moments.hpp"

struct AdamW {
  static constexpr auto help = "AdamW: Adam with decoupled weight decay";
  static inline const std::tuple parameters{moments::lr(0.001),
                                            moments::beta1(),
                                            moments::beta2(),
                                            moments::eps(),
                                            moments::decoupled_decay(0.01),
                                            moments::amsgrad()};
  static constexpr std::size_t weight_state = 3;
  static constexpr std::size_t run_state = 2;
  static constexpr auto& decouples_decay = moments::always;

  void operator()(auto& step, auto lr, auto beta1, auto beta2, auto eps, auto decay,
                  bool amsgrad) const {
    const auto kept = 1 - lr * decay;
    moments::AdamStep(step.state, lr, beta1, beta2, eps).apply(step, amsgrad, [=](auto w) {
      return kept * w;
    });
  }
};
TRELLIS_RULE(AdamW, "adamw")
