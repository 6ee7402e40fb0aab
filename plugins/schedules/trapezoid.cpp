// Warm-up, a constant rate, and a linear decay (Zhai et al. 2022; Hägele et al. 2024).
#include <trellis/schedule.hpp>

using namespace trellis;

struct TrapezoidSchedule {
  static constexpr auto help =
      "Keeps the rate after `warmup`, and lowers it in equal steps at the end";
  static inline const std::tuple parameters{
      Real{"decay", 0.2, "The share of the run after the warm-up in which the rate falls",
           zero_to_one},
      Real{"end_factor", 0, "The multiple of `lr` that it would reach after the last epoch",
           zero_to_one}};

  auto operator()(auto lr, auto epoch, auto epochs, auto decay, auto end) const {
    const auto falling = decay * epochs;
    return lr * select(epochs - epoch < falling, fma(1 - end, (epochs - epoch) / falling, end), 1);
  }
};
TRELLIS_SCHEDULE(TrapezoidSchedule, "trapezoid")
