#include <trellis/activation.hpp>

struct Softsign {
  static constexpr auto help = "x / (1 + |x|)";

  auto operator()(auto x) const { return x / (1 + abs(x)); }
  auto derivative(auto /*x*/, auto y) const { return square(1 - abs(y)); }
};
TRELLIS_ACTIVATION(Softsign, "softsign")
