#include <trellis/monitor.hpp>

using namespace trellis;

struct BatchLoss {
  static constexpr auto help = "The mean loss of the latest steps' batches, each before its update";
  static inline const std::tuple parameters{
      Integer{"window", 100, "The number of steps", {.low = 1, .high = 1e7}}};

  void plan(MonitorPlan& plan, const ModelPlan& /*model*/, std::int64_t window) const {
    plan.batch_losses = window;
  }
  double operator()(MonitoredRun& run, std::int64_t window) const {
    const ValueSpan losses = run.batch_losses(window);
    return losses.empty() ? undefined
                          : std::accumulate(losses.begin(), losses.end(), 0.0) / losses.size();
  }
};
TRELLIS_MONITOR(BatchLoss, "batch_loss")
