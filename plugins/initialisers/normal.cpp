#include <trellis/initialiser.hpp>

struct NormalStart {
  static constexpr auto help = "Weights and biases from a normal distribution with mean 0";
  static inline const std::tuple parameters{
      trellis::Real{"std", 1, "Standard deviation", trellis::non_negative}};

  void operator()(const trellis::LayerStart& layer) const {
    const double deviation = layer.settings.real("std");
    layer.normal(layer.matrix, deviation);
    layer.normal(layer.bias, deviation);
  }
};
TRELLIS_INITIALISER(NormalStart, "normal")
