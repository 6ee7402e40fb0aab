// As torch.optim.lr_scheduler.CosineAnnealingLR:
//   eta_min + (lr - eta_min) (1 + cos(π e / t_max)) / 2
#include <trellis/schedule.hpp>

using namespace trellis;

struct CosineSchedule {
  static constexpr auto help = "Cosine annealing of the learning rate";
  static inline const std::tuple parameters{
      Integer{"t_max", no_default,
              "Epochs to the lowest rate, after which it rises again; by default, to the end of "
              "the run",
              at_least_one},
      Real{"eta_min", 0, "The lowest rate", non_negative}};

  auto operator()(auto lr, auto epoch, auto epochs, std::int64_t t_max, auto eta_min) const {
    const auto angle = std::numbers::pi * epoch / (t_max > 0 ? t_max : epochs);
    return eta_min + (lr - eta_min) * (1 + cos(angle)) / 2;
  }
};
TRELLIS_SCHEDULE(CosineSchedule, "cosine")
