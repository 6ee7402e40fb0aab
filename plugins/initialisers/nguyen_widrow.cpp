// Each hidden unit's weights get a random direction and the length 0.7 units^(1/inputs), and its
// bias is uniform within that length. The output layer is uniform in ±0.5.
#include <trellis/initialiser.hpp>
#include <trellis/portable_maths.hpp>

struct NguyenWidrow {
  static constexpr auto help =
      "Spreads the hidden units' steep regions over [-1, 1] (Nguyen and Widrow 1990)";

  void operator()(const trellis::LayerStart& layer) const {
    layer.uniform(layer.matrix, 0.5);
    if (layer.is_last) {
      layer.uniform(layer.bias, 0.5);
      return;
    }
    const double length = 0.7 * trellis::portable::pow(layer.outputs, 1.0 / layer.inputs);
    for (std::size_t unit = 0; unit < layer.outputs; ++unit) {
      const auto weights = layer.matrix.subspan(unit * layer.inputs, layer.inputs);
      double squares = 0;
      for (const double weight : weights) {
        squares += weight * weight;
      }
      for (double& weight : weights) {
        weight *= length / std::sqrt(squares);
      }
    }
    layer.uniform(layer.bias, length);
  }
};
TRELLIS_INITIALISER(NguyenWidrow, "nguyen_widrow")
