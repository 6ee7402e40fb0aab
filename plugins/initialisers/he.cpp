#include <trellis/initialiser.hpp>

struct He {
  static constexpr auto help = "Weights with variance 2/inputs, biases 0 (He et al. 2015)";
  static inline const trellis::Parameters parameters{trellis::Choice{
      "distribution", {"normal", "uniform"}, "As PyTorch's kaiming_normal_ or kaiming_uniform_"}
                                                         .in_id_if_changed()};

  void operator()(const trellis::LayerStart& layer) const {
    if (layer.settings.is("distribution", "uniform")) {
      layer.uniform(layer.matrix, std::sqrt(6.0 / layer.inputs));
    } else {
      layer.normal(layer.matrix, std::sqrt(2.0 / layer.inputs));
    }
  }
};
TRELLIS_INITIALISER(He, "he")
