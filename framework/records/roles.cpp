#include "records/roles.hpp"

namespace trellis {

Metric with_default_roles(Metric metric) {
  if (!metric.quantity.empty()) {
    return metric;
  }
  metric.quantity = metric.name;
  if (metric.split || metric.role != Metric::Role::score) {
    return metric;
  }
  for (const Split split : splits) {
    const auto prefix = std::string(split_names[static_cast<std::size_t>(split)]) + '_';
    if (metric.name.starts_with(prefix)) {
      metric.split = split;
      metric.quantity = metric.name.substr(prefix.size());
    }
  }
  if (metric.name.ends_with("_loss")) {
    metric.role = Metric::Role::loss;
  } else if (metric.name == "evaluations" || metric.name == "jacobians") {
    metric.role = Metric::Role::cost;
  }
  return metric;
}

}  // namespace trellis
