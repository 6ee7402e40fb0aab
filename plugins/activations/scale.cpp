#include <trellis/activation.hpp>

struct Scale {
  static constexpr auto help = "factor x";
  static inline const std::tuple parameters{trellis::Real{"factor", 1, "What x is multiplied by"}};

  auto operator()(auto x, auto factor) const { return factor * x; }
};
TRELLIS_ACTIVATION(Scale, "scale")
