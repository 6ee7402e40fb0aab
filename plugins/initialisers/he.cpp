#include <trellis/initialiser.hpp>

struct He {
  static constexpr auto help = "Weights normal with variance 2/inputs, biases 0 (He et al. 2015)";

  void operator()(const trellis::LayerStart& layer) const {
    layer.normal(layer.matrix, std::sqrt(2.0 / layer.inputs));
  }
};
TRELLIS_INITIALISER(He, "he")
