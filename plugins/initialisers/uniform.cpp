#include <trellis/initialiser.hpp>

struct UniformStart {
  static constexpr auto help = "Weights and biases uniform in ±range";
  static inline const std::tuple parameters{
      trellis::Real{"range", 1, "The largest absolute value of a weight", trellis::non_negative}};

  void operator()(const trellis::LayerStart& layer) const {
    const double range = layer.settings.real("range");
    layer.uniform(layer.matrix, range);
    layer.uniform(layer.bias, range);
  }
};
TRELLIS_INITIALISER(UniformStart, "uniform")
