// The scaled exponential linear unit (Klambauer et al. 2017).
#include <trellis/activation.hpp>

struct Selu {
  static constexpr auto help =
      "elu with the alpha and the scale that keep a unit's mean at 0 and its variance at 1";

  static constexpr double scale = 1.0507009873554804934;
  static constexpr double depth = scale * 1.6732632423543772848;

  auto operator()(auto x) const { return select(x > 0, scale * x, depth * expm1(x)); }
  auto derivative(auto x, auto y) const { return select(x > 0, scale, y + depth); }
};
TRELLIS_ACTIVATION(Selu, "selu")
