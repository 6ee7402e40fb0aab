#include <trellis/activation.hpp>

struct Sigmoid {
  static constexpr auto help = "1 / (1 + exp(-beta x))";
  static inline const std::tuple parameters{
      trellis::Real{"beta", 1, "Steepness", trellis::positive}};

  auto operator()(auto x, auto beta) const { return sigmoid(beta * x); }
  auto operator()(auto x) const { return sigmoid(x); }
  auto derivative(auto y) const { return fma(-y, y, y); }
};
TRELLIS_ACTIVATION(Sigmoid, "sigmoid")
