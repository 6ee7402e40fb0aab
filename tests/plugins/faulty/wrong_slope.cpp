// Its derivative forgets the factor beta, which the default of 1 would hide.
#include <trellis/activation.hpp>

struct WrongSlope {
  static inline const std::tuple parameters{trellis::Real{"beta", 1, "Steepness"}};

  auto operator()(auto x, auto beta) const { return tanh(beta * x); }
  auto derivative(auto /*x*/, auto y, auto /*beta*/) const { return 1 - y * y; }
};
TRELLIS_ACTIVATION(WrongSlope, "wrong_slope")
