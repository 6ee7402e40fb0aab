// Grokfast-EMA (Lee et al. 2024), which amplifies the slow part of the gradient:
//   mean ← alpha mean + (1 - alpha) g   (mean = g at the first step)
//   g ← g + lamb mean
#include <trellis/transform.hpp>

using namespace trellis;

struct Grokfast {
  static constexpr auto help = "Adds a multiple of the gradient's running mean to the gradient";
  static inline const std::tuple parameters{
      Real{"alpha", 0.98, "Decay rate of the gradient's running mean", zero_to_one},
      Real{"lamb", 2, "The multiple of that mean that is added", non_negative}};
  static constexpr std::size_t weight_state = 1;

  void on_gradient(auto& step, auto alpha, auto lamb) const {
    const auto kept = step.number == 1 ? 0 : alpha;
    step.update([=](auto /*w*/, auto& g, auto& mean) {
      mean = fma(kept, mean, (1 - kept) * g);
      g = fma(lamb, mean, g);
    });
  }
};
TRELLIS_TRANSFORM(Grokfast, "grokfast")
