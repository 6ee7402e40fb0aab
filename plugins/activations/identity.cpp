#include <trellis/activation.hpp>

struct Identity {
  static constexpr auto help = "x";
  static constexpr bool is_identity = true;

  auto operator()(auto x) const { return x; }
  auto derivative(auto y) const { return decltype(y)(1); }
};
TRELLIS_ACTIVATION(Identity, "identity")
