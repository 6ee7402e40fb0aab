#include <trellis/activation.hpp>

struct Sign {
  static constexpr auto help = "-1 below 0, else 1; it has no gradient";
  static constexpr bool has_gradient = false;

  auto operator()(auto x) const { return select(x >= 0, 1, select(x < 0, -1, x)); }
  auto derivative(auto /*x*/, auto /*y*/) const { return 0; }
};
TRELLIS_ACTIVATION(Sign, "sign")
