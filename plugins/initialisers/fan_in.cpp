#include <trellis/initialiser.hpp>

struct FanIn {
  static constexpr auto help = "Weights and biases uniform in ±1/√inputs, as in PyTorch's Linear";

  void operator()(const trellis::LayerStart& layer) const {
    const double limit = 1 / std::sqrt(layer.inputs);
    layer.uniform(layer.matrix, limit);
    layer.uniform(layer.bias, limit);
  }
};
TRELLIS_INITIALISER(FanIn, "fan_in")
