// Quickprop (Fahlman 1988). Each weight jumps to the lowest point of the parabola through its last
// two slopes, p and g:
//   Δw ← Δw g / (p - g),  but max_growth Δw where that is longer or there is no lowest point
// Unless the slope has changed its sign, the step -lr g is added, which also moves one at rest.
#include <trellis/rule.hpp>

using namespace trellis;

struct Quickprop {
  static constexpr auto help =
      "Takes a secant step for each weight on its own; meant for full batches";
  static inline const std::tuple parameters{
      Real{"lr", 0.01, "The learning rate of the gradient step that is added to the secant step",
           non_negative},
      Real{"max_growth", 1.75, "A step is at most this many times as large as the previous one",
           positive}};
  static constexpr std::size_t weight_state = 2;

  void operator()(auto& step, auto lr, auto max_growth) const {
    const auto shrink = max_growth / (1 + max_growth);
    step.update([=](auto& w, auto g, auto& change, auto& last_g) {
      const auto heading = sign(change);
      const auto is_capped = heading * fma(shrink, last_g, -g) >= 0;
      const auto jump = change * select(is_capped, max_growth, g / (last_g - g));
      change = select(change == 0 || heading * g < 0, fma(-lr, g, jump), jump);
      last_g = g;
      w += change;
    });
  }
};
TRELLIS_RULE(Quickprop, "quickprop")
