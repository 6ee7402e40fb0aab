#include <trellis/activation.hpp>

struct Tanh {
  static constexpr auto help = "tanh(beta x)";
  static inline const std::tuple parameters{
      trellis::Real{"beta", 1, "Steepness", trellis::positive}};

  auto operator()(auto x, auto beta) const { return tanh(beta * x); }
  auto operator()(auto x) const { return tanh(x); }
  auto derivative(auto y) const { return fma(-y, y, 1); }
};
TRELLIS_ACTIVATION(Tanh, "tanh")
