// Gradient descent with an adaptive rate η:
//   Δw ← -η g + momentum Δw,   w ← w + Δw
// After an epoch, η ← η + increase if the training loss fell, and η ← η - decrease η if it rose.
#include <trellis/rule.hpp>

using namespace trellis;

struct BoldDriver {
  static constexpr auto help =
      "Gradient descent whose rate grows while the loss falls, and is cut when it rises";
  static inline const std::tuple parameters{
      Real{"lr", 0.01, "The initial learning rate", positive},
      Real{"increase", 0.001, "Added to the rate after an epoch that lowered the loss",
           non_negative},
      Real{"decrease", 0.5,
           "The fraction by which the rate is cut after an epoch that raised the loss", below_one},
      Real{"momentum", 0, "Momentum factor", non_negative}};
  static constexpr std::size_t weight_state = 1;
  static constexpr std::size_t run_state = 3;
  static constexpr std::array trajectories{"learning_rate"};

  void after_epoch(auto& epoch, auto lr, auto increase, auto decrease, auto /*momentum*/) const {
    auto& [rate, first_rate, last_loss] = epoch.state;
    if (epoch.number == 0) {
      rate = first_rate = lr;
    } else {
      rate += select(epoch.loss < last_loss, increase,
                     select(epoch.loss > last_loss, -decrease * rate, 0));
    }
    last_loss = epoch.loss;
  }

  void operator()(auto& step, auto lr, auto /*increase*/, auto /*decrease*/, auto momentum) const {
    const auto& [rate, first_rate, last_loss] = step.state;
    const auto scheduled = rate * (lr / first_rate);
    step.update([=](auto& w, auto g, auto& change) {
      change = fma(momentum, change, -scheduled * g);
      w += change;
    });
  }
};
TRELLIS_RULE(BoldDriver, "bold_driver")
