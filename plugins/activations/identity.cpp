#include <trellis/activation.hpp>

struct Identity {
  static constexpr auto help = "x";
  static constexpr bool is_identity = true;

  auto operator()(auto x) const { return x; }
};
TRELLIS_ACTIVATION(Identity, "identity")
