// As torch.optim.lr_scheduler.StepLR: lr gamma^⌊e / step_size⌋.
#include <trellis/schedule.hpp>

using namespace trellis;

struct StepSchedule {
  static constexpr auto help = "Multiplies the rate by `gamma` every `step_size` epochs";
  static inline const std::tuple parameters{
      Integer{"step_size", no_default, "Epochs between changes", at_least_one}.required(),
      Real{"gamma", 0.1, "The factor", positive}};

  auto operator()(auto lr, auto epoch, auto /*epochs*/, std::int64_t step_size, auto gamma) const {
    return lr * pow(gamma, floor(epoch / step_size));
  }
};
TRELLIS_SCHEDULE(StepSchedule, "step")
