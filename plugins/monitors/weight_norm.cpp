#include <trellis/monitor.hpp>

struct WeightNorm {
  static constexpr auto help = "The Euclidean norm of all the weights";

  double operator()(trellis::MonitoredRun& run) const { return trellis::norm(run.weights()); }
};
TRELLIS_MONITOR(WeightNorm, "weight_norm")
