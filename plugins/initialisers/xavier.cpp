#include <trellis/initialiser.hpp>

struct Xavier {
  static constexpr auto help =
      "Weights uniform in ±√(6/(inputs + outputs)), biases 0 (Glorot and Bengio 2010)";

  void operator()(const trellis::LayerStart& layer) const {
    layer.uniform(layer.matrix, std::sqrt(6.0 / (layer.inputs + layer.outputs)));
  }
};
TRELLIS_INITIALISER(Xavier, "xavier")
