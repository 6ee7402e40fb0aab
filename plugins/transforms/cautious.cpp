// Cautious optimizers (Liang et al. 2024). In each tensor, with the rule's update u:
//   mask = 1 where u points against the gradient, and 0 elsewhere
//   u ← u mask / max(mean(mask), 0.001)
#include <trellis/transform.hpp>

using namespace trellis;

struct Cautious {
  static constexpr auto help =
      "Drops the updates that would raise the batch's loss, and scales up the others";

  void on_update(auto& step) const {
    for (const auto& tensor : step.tensors) {
      const auto kept =
          step.sum(tensor, [](auto /*w*/, auto g, auto u) { return select(u * g < 0, 1, 0); });
      const auto scale = 1 / max(kept / tensor.size, 1e-3);
      step.update(tensor, [=](auto /*w*/, auto g, auto& u) { u *= select(u * g < 0, scale, 0); });
    }
  }
};
TRELLIS_TRANSFORM(Cautious, "cautious")
