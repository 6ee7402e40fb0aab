#include <trellis/interface/optimizer.hpp>
#include <trellis/monitor.hpp>

using namespace trellis;

struct GradientNorm {
  static constexpr auto help =
      "The Euclidean norm of the training loss's gradient, for models that have one";

  void plan(MonitorPlan& plan, const ModelPlan& model) const {
    if (!offers(model, Gradients<double>::offer_name)) {
      plan.names.clear();
    }
  }
  double operator()(MonitoredRun& run) const { return norm(run.gradient()); }
};
TRELLIS_MONITOR(GradientNorm, "gradient_norm")
