// Sharpness-aware minimisation (Foret et al. 2021). The rule gets the gradient of the same batch at
//   w + rho g / (‖g‖ + 1e-12),  with the norm of the whole gradient
#include <trellis/transform.hpp>

using namespace trellis;

struct Sam {
  static constexpr auto help =
      "Sharpness-aware minimisation: uses a second gradient, taken a short way uphill";
  static inline const std::tuple parameters{
      Real{"rho", 0.05, "The distance at which the second gradient is taken", non_negative}};

  void probe(auto& step, auto rho) const {
    const auto norm = sqrt(step.sum([](auto /*w*/, auto g) { return g * g; }));
    const auto scale = rho / (norm + 1e-12);
    step.update([=](auto& w, auto g) { w = fma(scale, g, w); });
  }
};
TRELLIS_TRANSFORM(Sam, "sam")
