// As torch.optim.lr_scheduler.LinearLR, whose defaults make it a short warm-up.
#include <trellis/schedule.hpp>

using namespace trellis;

struct LinearSchedule {
  static constexpr auto help = "Moves the rate in equal steps from one multiple of `lr` to another";
  static inline const std::tuple parameters{
      Real{"start_factor", 1.0 / 3, "The initial multiple of `lr`", zero_to_one},
      Real{"end_factor", 1, "The final multiple of `lr`", zero_to_one},
      Integer{"total_iters", 5,
              "The number of epochs until `end_factor` is reached; the rate then stays constant",
              at_least_one}};

  auto operator()(auto lr, auto epoch, auto /*epochs*/, auto start, auto end,
                  std::int64_t total) const {
    return lr * fma(end - start, at_most(epoch / total, 1), start);
  }
};
TRELLIS_SCHEDULE(LinearSchedule, "linear")
