// An exponential moving average of the weights, as torch.optim.swa_utils.AveragedModel keeps it
// with get_ema_avg_fn when it is updated after every step:
//   average ← decay average + (1 - decay) w   (average = w after the first step)
#include <trellis/transform.hpp>

using namespace trellis;

struct Ema {
  static constexpr auto help =
      "Measures and stores a moving average of the weights; training is unchanged";
  static inline const std::tuple parameters{
      Real{"decay", 0.999, "The weight of the old average in each step", zero_to_one}};
  static constexpr std::size_t weight_state = 1;
  static constexpr std::size_t measured = 0;

  void on_weights(auto& step, auto decay) const {
    const auto kept = step.number == 1 ? 0 : decay;
    step.update(
        [=](auto w, auto /*g*/, auto& average) { average = fma(kept, average, (1 - kept) * w); });
  }
};
TRELLIS_TRANSFORM(Ema, "ema")
