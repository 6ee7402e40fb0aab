#include <trellis/layer.hpp>

using namespace trellis;

struct Last {
  static constexpr auto help = "Takes the last time step";

  Tensor operator()(LayerBuilder& /*layer*/, Tensor x) const {
    LayerBuilder::expect_axes(x, 1);
    return reshape(slice(x, 0, x.size(0) - 1, 1), {x.size(1)});
  }
};
TRELLIS_LAYER(Last, "last")
