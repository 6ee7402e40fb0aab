#include <trellis/activation.hpp>

struct Sine {
  static constexpr auto help = "sin(omega x)";
  static inline const std::tuple parameters{
      trellis::Real{"omega", 1, "Angular frequency", trellis::positive}};

  auto operator()(auto x, auto omega) const { return sin(omega * x); }
};
TRELLIS_ACTIVATION(Sine, "sin")
