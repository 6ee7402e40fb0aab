// Resilient back-propagation (Riedmiller and Braun 1993) without taking steps back, as
// torch.optim.Rprop. Each weight moves by its own step size against the gradient's sign. The size
// grows while the sign stays; when it flips, the size shrinks and the weight rests for a step.
#include <trellis/rule.hpp>

using namespace trellis;

struct Rprop {
  static constexpr auto help =
      "Follows only the gradient's sign, with a step size for each weight; meant for full batches";
  static inline const std::tuple parameters{
      Real{"lr", 0.01, "The initial step size; later values of a schedule have no effect",
           non_negative},
      Real{"eta_minus", 0.5, "Multiplies a step size when its gradient changes sign",
           Range{0, 1, true, true}},
      Real{"eta_plus", 1.2, "Multiplies a step size when its gradient keeps its sign",
           Range{.low = 1, .excludes_low = true}},
      Real{"step_size_min", 1e-6, "The minimum step size", non_negative},
      Real{"step_size_max", 50, "The maximum step size", positive}};
  static constexpr std::size_t weight_state = 2;

  static void check(const Settings& settings) {
    if (settings.real("step_size_min") > settings.real("step_size_max")) {
      throw settings.error("step_size_min", "it must not be above step_size_max");
    }
  }

  void operator()(auto& step, auto lr, auto eta_minus, auto eta_plus, auto least, auto most) const {
    if (step.number == 1) {
      step.update({0, step.weight_count}, [=](auto& /*w*/, auto /*g*/, auto& size) { size = lr; });
    }
    step.update([=](auto& w, auto g, auto& size, auto& last_sign) {
      const auto direction = sign(g);
      const auto agreement = direction * last_sign;
      const auto factor = select(agreement > 0, eta_plus, select(agreement < 0, eta_minus, 1));
      size = at_most(at_least(size * factor, least), most);
      last_sign = select(agreement < 0, 0, direction);
      w = fma(-size, last_sign, w);
    });
  }
};
TRELLIS_RULE(Rprop, "rprop")
