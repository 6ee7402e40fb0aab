// The rate of torch.optim.lr_scheduler.OneCycleLR (Smith and Topin 2019), whose max_lr is `lr`.
#include <trellis/schedule.hpp>

using namespace trellis;

struct OneCycleSchedule {
  static constexpr auto help = "Raises the rate to `lr`, and then lowers it far below its start";
  static inline const std::tuple parameters{
      Real{"pct_start", 0.3, "The share of the run in which the rate rises", zero_to_one},
      Choice{"anneal_strategy", {"cos", "linear"}, "The shape of both parts"},
      Real{"div_factor", 25, "The first rate is `lr` over this", positive},
      Real{"final_div_factor", 1e4, "The last rate is the first over this", positive}};

  auto operator()(auto lr, auto epoch, auto epochs, auto rising, std::string_view shape,
                  auto first_divisor, auto last_divisor) const {
    const auto peak = rising * epochs - 1;
    const auto is_rising = epoch < peak;
    const auto done = select(is_rising, epoch / peak,
                             select(epoch > peak, (epoch - peak) / (epochs - 1 - peak), 0));
    const auto from = select(is_rising, lr / first_divisor, lr);
    const auto to = select(is_rising, lr, lr / first_divisor / last_divisor);
    return fma(to - from, shape == "cos" ? (1 - cos(std::numbers::pi * done)) / 2 : done, from);
  }
};
TRELLIS_SCHEDULE(OneCycleSchedule, "one_cycle")
