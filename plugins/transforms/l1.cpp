// The gradient of the penalty strength ‖w‖₁, which is 0 at w = 0, as in PyTorch:
//   g ← g + strength sign(w)
#include <trellis/transform.hpp>

using namespace trellis;

struct L1 {
  static constexpr auto help = "An L1 penalty on all the weights; the measured losses leave it out";
  static inline const std::tuple parameters{
      Real{"strength", 1e-4, "Multiplies the sum of the weights' absolute values", non_negative}};

  void on_gradient(auto& step, auto strength) const {
    step.update([=](auto w, auto& g) { g = fma(strength, sign(w), g); });
  }
};
TRELLIS_TRANSFORM(L1, "l1")
