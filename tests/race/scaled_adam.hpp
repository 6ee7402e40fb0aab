#pragma once

#include <trellis/rule.hpp>

/// Adam as a user would write it, whose `lr` counts in units of 1 / Units, and so does its default.
template <int Units>
struct ScaledAdam {
  static inline const std::tuple parameters{
      trellis::Real{"lr", 0.001 * Units, "Learning rate", trellis::non_negative},
      trellis::Real{"factor", 1, "Multiplies the rate, but not its default", trellis::positive},
      trellis::Integer{"every", 1, "It throws away all gradients but one in so many",
                       trellis::at_least_one}};
  static constexpr std::size_t weight_state = 2;
  static constexpr std::size_t run_state = 2;

  void operator()(auto& step, auto lr, auto factor, std::int64_t every) const {
    if (step.number % every != 0) {
      return;
    }
    const auto first = step.state[0] = 0.9 * step.state[0] + 0.1;
    const auto second = step.state[1] = 0.999 * step.state[1] + 0.001;
    step.update([=](auto& w, auto g, auto& m, auto& v) {
      m = 0.9 * m + 0.1 * g;
      v = 0.999 * v + 0.001 * g * g;
      w -= lr * factor / Units * (m / first) / (sqrt(v / second) + 1e-8);
    });
  }
};
