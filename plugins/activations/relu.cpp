#include <trellis/activation.hpp>

struct Relu {
  static constexpr auto help = "max(x, 0), with slope 0 at 0";

  auto operator()(auto x) const { return at_least(x, 0); }
  auto derivative(auto y) const { return select(y > 0, 1, 0); }
};
TRELLIS_ACTIVATION(Relu, "relu")
