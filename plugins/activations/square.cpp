#include <trellis/activation.hpp>

struct Square {
  static constexpr auto help = "x²";

  auto operator()(auto x) const { return x * x; }
};
TRELLIS_ACTIVATION(Square, "square")
