// The exponential linear unit (Clevert et al. 2016).
#include <trellis/activation.hpp>

struct Elu {
  static constexpr auto help = "x above 0, else alpha (exp(x) - 1)";
  static inline const std::tuple parameters{
      trellis::Real{"alpha", 1, "For very negative x, the value approaches -alpha"}};

  auto operator()(auto x, auto alpha) const { return select(x > 0, x, alpha * expm1(x)); }
  auto derivative(auto x, auto y, auto alpha) const { return select(x > 0, 1, y + alpha); }
};
TRELLIS_ACTIVATION(Elu, "elu")
