#include <fnmatch.h>

#include <trellis/monitor.hpp>

using namespace trellis;

struct TensorValues {
  static constexpr auto help = "Each weight of some tensors, as `values.0.dense.weight[1][3]`";
  static inline const std::tuple parameters{
      Text{"pattern", "*", "The tensors' names, in which `*` stands for any text"}};

  void plan(MonitorPlan& plan, const ModelPlan& model, const std::string& pattern) const {
    plan.names.clear();
    Words all;
    for (const WeightTensor& tensor : model.tensors) {
      all.push_back(tensor.name);
      // One name past the limit is enough to be refused.
      for (std::size_t index = 0;
           index < tensor.size && plan.names.size() <= most_series && matches(tensor, pattern);
           ++index) {
        plan.names.push_back(tensor.name + subscripts(tensor, index));
      }
    }
    if (plan.names.empty()) {
      throw InputError("no tensor has such a name; the model has " + abridged(join_items(all)));
    }
  }

  Values operator()(MonitoredRun& run, const std::string& pattern) const {
    const Values weights = run.in_stored_order(run.weights());
    Values chosen;
    for (const WeightTensor& tensor : run.model().tensors) {
      if (matches(tensor, pattern)) {
        const ValueSpan own = ValueSpan(weights).subspan(tensor.offset, tensor.size);
        chosen.insert(chosen.end(), own.begin(), own.end());
      }
    }
    return chosen;
  }

  static bool matches(const WeightTensor& tensor, const std::string& pattern) {
    return fnmatch(pattern.c_str(), tensor.name.c_str(), 0) == 0;
  }

  static std::string subscripts(const WeightTensor& tensor, std::size_t index) {
    std::string text;
    std::size_t stride = tensor.size;
    for (const std::size_t length : tensor.shape) {
      stride /= length;
      text += '[' + std::to_string(index / stride % length) + ']';
    }
    return text;
  }
};
TRELLIS_MONITOR(TensorValues, "values")
