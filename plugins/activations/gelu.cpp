// The Gaussian error linear unit (Hendrycks and Gimpel 2016), as torch.nn.GELU: x Φ(x).
// Φ(-|x|) is exp(-x² / 2) times a minimax ratio of polynomials, whose error in Φ is below the
// rounding. That is several times faster than erf, and the derivative shares the exponential.
#include <trellis/activation.hpp>

using namespace trellis;

struct Gelu {
  static constexpr auto help = "x times the normal distribution's share below x";
  static inline const std::tuple parameters{Choice{
      "approximate", {"none", "tanh"}, "`tanh` is x (1 + tanh(√(2/π) (x + 0.044715 x³))) / 2"}};

  auto operator()(auto x, const std::string& approximate) const {
    if constexpr (requires { x.slope; }) {
      const auto open = gate(x.value, approximate);
      return x * x.through(open.value, open.slope);
    } else {
      return x * gate(x, approximate).value;
    }
  }

 private:
  static constexpr double density = std::numbers::inv_sqrtpi / std::numbers::sqrt2;

  template <class V>
  static Dual<V> gate(const V& x, std::string_view approximate) {
    const V near = at_most(at_least(x, -40), 40);  // so that its powers stay finite
    if (approximate == "tanh") {
      const V cubic = 0.044715 * near * near;
      return sigmoid(Dual<V>(4 * density * fma(cubic, near, near), 4 * density * fma(3, cubic, 1)));
    }
    const V bell = exp(-0.5 * near * near);
    const V tail = bell * tail_ratio(abs(near));
    return {select(x > 0, 1 - tail, tail), density * bell};
  }

  template <class V>
  static V tail_ratio(const V& x) {
    using elementary::polynomial;
    if constexpr (elementary::is_float<V>) {
      return polynomial(x, 0.0111480126, 0.0926259241, 0.311079959, 0.5) /
             polynomial(x, 0.0279945328, 0.231112073, 0.818287352, 1.42004421, 1);
    } else {
      return polynomial(x, 1.6709966866240305e-5, 0.00038965594350189197, 0.0042475297776245897,
                        0.027904901039573134, 0.11932407650266022, 0.33438583345023454,
                        0.57725338868701177, 0.5) /
             polynomial(x, 4.1885719924962216e-5, 0.00097672005086339716, 0.010688935026859418,
                        0.070922655712701697, 0.30968107803761176, 0.90600524078704465,
                        1.7265545722771142, 1.9523913381768876, 1);
    }
  }
};
TRELLIS_ACTIVATION(Gelu, "gelu")
