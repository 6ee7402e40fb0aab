#include <trellis/initialiser.hpp>

struct NormalStart {
  static constexpr auto help = "Weights and biases from a normal distribution with mean 0";
  static inline const std::tuple parameters{
      trellis::Real{"std", 1, "Standard deviation", trellis::non_negative}};

  void operator()(const trellis::LayerStart& layer) const {
    layer.normal(layer.matrix, layer.settings.real("std"));
    layer.normal(layer.bias, layer.settings.real("std"));
  }
};
TRELLIS_INITIALISER(NormalStart, "normal")
