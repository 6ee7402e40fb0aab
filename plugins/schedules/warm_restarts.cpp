// As torch.optim.lr_scheduler.CosineAnnealingWarmRestarts (Loshchilov and Hutter 2017).
#include <trellis/schedule.hpp>

using namespace trellis;

struct WarmRestartsSchedule {
  static constexpr auto help = "Lowers the rate along half a cosine, again and again";
  static inline const std::tuple parameters{
      Integer{"t_0", no_default, "Epochs in the first cycle", at_least_one}.required(),
      Integer{"t_mult", 1, "Each cycle is this many times as long as the one before", at_least_one},
      Real{"eta_min", 0, "The lowest rate", non_negative}};

  template <class V>
  V operator()(V lr, V epoch, V /*epochs*/, std::int64_t first, std::int64_t growth,
               V eta_min) const {
    V length = first;
    V done = growth == 1 ? fma(-length, floor(epoch / length), epoch) : epoch;
    for (auto is_later = done >= length; growth > 1 && any(is_later); is_later = done >= length) {
      done = select(is_later, done - length, done);
      length = select(is_later, length * growth, length);
    }
    return eta_min + (lr - eta_min) * (1 + cos(std::numbers::pi * done / length)) / 2;
  }
};
TRELLIS_SCHEDULE(WarmRestartsSchedule, "warm_restarts")
