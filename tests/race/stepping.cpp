// Steps of one size, by a rule whose rate is not named `lr`.
#include <trellis/rule.hpp>

struct Stepping {
  static inline const std::tuple parameters{
      trellis::Real{"size", 0.01, "The size of a step", trellis::positive}};

  void operator()(auto& step, auto size) const {
    step.update([=](auto& w, auto g) { w -= size * sign(g); });
  }
};
TRELLIS_RULE(Stepping, "stepping")
