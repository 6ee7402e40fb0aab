// Schedule-free AdamW (Defazio et al. 2024), as optax.contrib.schedule_free_adamw but for the
// warm-up, which is the paper's. The gradient g is taken at y; the weights are the average x.
//   γ = lr min(1, t / warmup_steps),   v ← beta2 v + (1 - beta2) g²
//   z ← z - γ (g / (√(v / (1 - beta2^t)) + eps) + weight_decay y)
//   x ← x + c (z - x),  where c = γ² / Σ γ² with the largest γ so far
//   y ← beta1 x + (1 - beta1) z
#include "moments.hpp"

using namespace trellis;

struct ScheduleFreeAdamW {
  static constexpr auto help = "AdamW that averages its iterates, and so needs no schedule";
  static inline const std::tuple parameters{
      moments::lr(0.0025),
      Real{"beta1", 0.9,
           "Where the gradient is evaluated, between the iterate (0) and the average (1)",
           zero_to_one},
      moments::beta2(),
      moments::eps(),
      moments::decoupled_decay(0),
      Integer{"warmup_steps", 0, "The number of warm-up steps, in which the rate rises to `lr`",
              non_negative}};
  static constexpr std::size_t weight_state = 3;
  static constexpr std::size_t gradient_at = 0;
  static constexpr std::size_t run_state = 3;

  void start(auto& step, auto... /*parameters*/) const {
    step.update([](auto& x, auto /*g*/, auto& y, auto& z) { y = z = x; });
  }

  void operator()(auto& step, auto lr, auto beta1, auto beta2, auto eps, auto decay,
                  std::int64_t warmup_steps) const {
    auto& [correction, largest_rate, sum_of_squares] = step.state;
    const auto rate = step.number < warmup_steps ? lr * step.number / warmup_steps : lr;
    moments::average(correction, beta2, 1);
    largest_rate = at_least(rate, largest_rate);
    sum_of_squares += square(largest_rate);
    const auto share = select(sum_of_squares > 0, square(largest_rate) / sum_of_squares, 0);
    const auto unbias = 1 / sqrt(correction);
    step.update([=](auto& x, auto g, auto& y, auto& z, auto& v) {
      moments::average_square(v, beta2, g);
      z = fma(-rate, fma(decay, y, g / fma(sqrt(v), unbias, eps)), z);
      x = fma(share, z - x, x);
      y = fma(beta1, x - z, z);
    });
  }
};
TRELLIS_RULE(ScheduleFreeAdamW, "schedule_free_adamw")
