#include <trellis/monitor.hpp>

using namespace trellis;

struct Weights {
  static constexpr auto help = "All the weights, stored as the output `weight_history`";

  void plan(MonitorPlan& plan, const ModelPlan& /*model*/) const { plan.is_weight_history = true; }
  Values operator()(MonitoredRun& run) const { return run.in_stored_order(run.weights()); }
};
TRELLIS_MONITOR(Weights, "weights")
