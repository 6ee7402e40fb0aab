#include <trellis/monitor.hpp>

using namespace trellis;

struct UpdateNorm {
  static constexpr auto help = "The Euclidean norm of what the latest step added to the weights";

  void plan(MonitorPlan& plan, const ModelPlan& /*model*/) const { plan.needs_update = true; }
  double operator()(MonitoredRun& run) const {
    const ValueSpan update = run.update();
    return update.empty() ? undefined : norm(update);
  }
};
TRELLIS_MONITOR(UpdateNorm, "update_norm")
