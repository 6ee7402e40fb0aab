#include <trellis/activation.hpp>

struct Gaussian {
  static constexpr auto help = "exp(-x²)";

  auto operator()(auto x) const { return exp(-x * x); }
  auto derivative(auto x, auto y) const { return -2 * (x * y); }
};
TRELLIS_ACTIVATION(Gaussian, "gaussian")
