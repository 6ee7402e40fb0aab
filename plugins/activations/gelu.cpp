// The Gaussian error linear unit (Hendrycks and Gimpel 2016), as torch.nn.GELU: x Φ(x).
#include <trellis/activation.hpp>

struct Gelu {
  static constexpr auto help = "x Φ(x), where Φ is the standard normal CDF";
  static inline const std::tuple parameters{trellis::Choice{
      "approximate", {"none", "tanh"}, "`tanh` is x (1 + tanh(√(2/π) (x + 0.044715 x³))) / 2"}};

  auto operator()(auto x, std::string_view approximate) const {
    using std::numbers::inv_sqrtpi, std::numbers::sqrt2;
    if (approximate == "tanh") {
      const auto near = clamp(x, -40, 40);  // so that its cube stays finite
      return x * sigmoid(2 * sqrt2 * inv_sqrtpi * near * (1 + 0.044715 * square(near)));
    }
    return x * (0.5 * erf(sqrt2 / 2 * x) + 0.5);
  }
};
TRELLIS_ACTIVATION(Gelu, "gelu")
