// Mish (Misra 2019). With n = e^x (e^x + 2), tanh(ln(1 + e^x)) is n / (n + 2): one exponential.
#include <trellis/activation.hpp>

struct Mish {
  static constexpr auto help = "x tanh(softplus(x))";

  auto operator()(auto x) const {
    const auto power = exp(min(x, 20));  // from there on, the ratio is 1
    const auto n = power * (power + 2);
    return x * (n / (n + 2));
  }
};
TRELLIS_ACTIVATION(Mish, "mish")
