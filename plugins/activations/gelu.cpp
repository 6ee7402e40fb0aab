// The Gaussian error linear unit (Hendrycks and Gimpel 2016), as torch.nn.GELU.
#include <trellis/activation.hpp>

struct Gelu {
  static constexpr auto help = "x times the normal distribution's share below x";
  static inline const std::tuple parameters{
      trellis::Choice{"approximate",
                      {"none", "tanh"},
                      "`tanh` is the faster x (1 + tanh(√(2/π) (x + 0.044715 x³))) / 2"}};

  auto operator()(auto x, const std::string& approximate) const {
    using namespace std::numbers;
    if (approximate == "none") {
      return x * (0.5 + 0.5 * erf(x * (sqrt2 / 2)));
    }
    const auto near = clamp(x, -100, 100);  // its cube must not overflow
    return x * sigmoid(2 * sqrt2 * inv_sqrtpi * near * (1 + 0.044715 * near * near));
  }
};
TRELLIS_ACTIVATION(Gelu, "gelu")
