// A rule that shows its random draws: as trajectories, and as its weights.
#include <trellis/rule.hpp>

struct Noisy {
  static constexpr std::size_t weight_state = 1;
  static constexpr std::size_t run_state = 2;
  static constexpr std::array trajectories{"uniform", "normal"};

  void operator()(auto& step) const {
    step.state = {step.uniform(), step.normal()};
    step.draw_normal(0);
    step.update([](auto& w, auto /*g*/, auto& noise) { w = noise; });
  }
};
TRELLIS_RULE(Noisy, "noisy")
