// The squared hinge loss, for targets of 0 and 1.
#include <trellis/loss.hpp>

struct Hinge {
  static constexpr auto reduction = trellis::Reduction::mean_of_outputs;
  static constexpr auto task = trellis::Task::classification;

  auto operator()(auto output, auto target) const {
    return square(max(1 - (2 * target - 1) * output, 0));
  }
};
TRELLIS_LOSS(Hinge, "hinge")
