// As torch.nn.L1Loss; the slope at an error of 0 is 0.
#include <trellis/loss.hpp>

struct Mae {
  static constexpr auto help = "The mean absolute error over the batch's samples and outputs";
  static constexpr auto reduction = trellis::Reduction::mean_of_outputs;
  static constexpr auto task = trellis::Task::regression;

  auto operator()(auto output, auto target) const { return abs(output - target); }
};
TRELLIS_LOSS(Mae, "mae")
