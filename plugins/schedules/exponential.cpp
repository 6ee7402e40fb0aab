// As torch.optim.lr_scheduler.ExponentialLR: lr gamma^e.
#include <trellis/schedule.hpp>

using namespace trellis;

struct ExponentialSchedule {
  static constexpr auto help = "Multiplies the rate by `gamma` after every epoch";
  static inline const std::tuple parameters{
      Real{"gamma", no_default, "The factor", positive}.required()};

  auto operator()(auto lr, auto epoch, auto /*epochs*/, auto gamma) const {
    return lr * pow(gamma, epoch);
  }
};
TRELLIS_SCHEDULE(ExponentialSchedule, "exponential")
