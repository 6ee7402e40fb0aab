#include <trellis/layer.hpp>

using namespace trellis;

struct Flatten {
  static constexpr auto help = "Flattens a sample to one vector, with its channels last";

  Tensor operator()(LayerBuilder& /*layer*/, Tensor x) const {
    return reshape(x, {elements(x.shape)});
  }
};
TRELLIS_LAYER(Flatten, "flatten")
