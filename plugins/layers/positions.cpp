#include <trellis/layer.hpp>

using namespace trellis;

struct Positions {
  static constexpr auto help = "Adds a learned positional embedding to each time step";

  Tensor operator()(LayerBuilder& layer, Tensor x) const {
    LayerBuilder::expect_axes(x, 1);
    return map([](auto value, auto place) { return value + place; }, x,
               layer.weights("weight", x.shape, Init::normal(0.02)));
  }
};
TRELLIS_LAYER(Positions, "positions")
