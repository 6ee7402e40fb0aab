// Lookahead (Zhang et al. 2019), as optax.lookahead. The rule trains the fast weights w, and after
// every k-th step:
//   slow ← slow + alpha (w - slow),   w ← slow
#include <trellis/transform.hpp>

using namespace trellis;

struct Lookahead {
  static constexpr auto help = "Every k steps, keeps only a part of the distance that they covered";
  static inline const std::tuple parameters{
      Integer{"k", 5, "The number of steps between two synchronisations", at_least_one},
      Real{"alpha", 0.5, "The fraction of the distance that is kept", non_negative}};
  static constexpr std::size_t weight_state = 1;

  void start(auto& step, auto... /*parameters*/) const {
    step.update([](auto w, auto /*g*/, auto& slow) { slow = w; });
  }

  void on_weights(auto& step, std::int64_t k, auto alpha) const {
    if (step.number % k == 0) {
      step.update([=](auto& w, auto /*g*/, auto& slow) { w = slow = fma(alpha, w - slow, slow); });
    }
  }
};
TRELLIS_TRANSFORM(Lookahead, "lookahead")
