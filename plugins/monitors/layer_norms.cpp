#include <trellis/monitor.hpp>

using namespace trellis;

struct LayerNorms {
  static constexpr auto help = "The Euclidean norm of each tensor, as `layer_norms.0.dense.weight`";

  void plan(MonitorPlan& plan, const ModelPlan& model) const {
    plan.names.clear();
    for (const WeightTensor& tensor : model.tensors) {
      plan.names.push_back(tensor.name);
    }
  }
  Values operator()(MonitoredRun& run) const {
    const ValueSpan weights = run.weights();
    Values norms;
    for (const WeightTensor& tensor : run.model().tensors) {
      norms.push_back(norm(weights.subspan(tensor.offset, tensor.size)));
    }
    return norms;
  }
};
TRELLIS_MONITOR(LayerNorms, "layer_norms")
