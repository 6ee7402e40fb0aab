// Snake (Ziyin et al. 2020), which extrapolates periodic functions.
#include <trellis/activation.hpp>

struct Snake {
  static constexpr auto help = "x + sin²(a x) / a";
  static inline const std::tuple parameters{trellis::Real{"a", 1, "Frequency", trellis::positive}};

  auto operator()(auto x, auto a) const { return x + square(sin(a * x)) / a; }
};
TRELLIS_ACTIVATION(Snake, "snake")
