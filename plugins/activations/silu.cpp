// The sigmoid linear unit, or swish (Elfwing et al. 2018).
#include <trellis/activation.hpp>

struct Silu {
  static constexpr auto help = "x sigmoid(x)";

  auto operator()(auto x) const { return x * sigmoid(x); }
};
TRELLIS_ACTIVATION(Silu, "silu")
