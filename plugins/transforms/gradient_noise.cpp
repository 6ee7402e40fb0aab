// Gradient noise (Neelakantan et al. 2015) of a constant size:
//   g ← g + std ε,  where ε is drawn from N(0, 1) for each weight and step
#include <trellis/transform.hpp>

using namespace trellis;

struct GradientNoise {
  static constexpr auto help = "Adds normal noise to the gradient";
  static inline const std::tuple parameters{
      Real{"std", 0.01, "The standard deviation of the noise", non_negative}};
  static constexpr std::size_t weight_state = 1;

  void on_gradient(auto& step, auto deviation) const {
    step.draw_normal(0);
    step.update([=](auto /*w*/, auto& g, auto noise) { g = fma(deviation, noise, g); });
  }
};
TRELLIS_TRANSFORM(GradientNoise, "gradient_noise")
