// As torch.nn.HuberLoss: e² / 2 for an error up to delta, and delta (|e| - delta / 2) beyond.
#include <trellis/loss.hpp>

struct Huber {
  static constexpr auto help =
      "The mean Huber loss: half the squared error up to `delta`, and linear beyond it";
  static constexpr auto reduction = trellis::Reduction::mean_of_outputs;
  static constexpr auto task = trellis::Task::regression;
  static inline const std::tuple parameters{
      trellis::Real{"delta", 1, "The error at which the loss changes from quadratic to linear",
                    trellis::positive}};

  auto operator()(auto output, auto target, auto delta) const {
    const auto size = abs(output - target);
    return select(size < delta, 0.5 * size * size, delta * (size - 0.5 * delta));
  }
};
TRELLIS_LOSS(Huber, "huber")
