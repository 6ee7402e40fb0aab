#include <trellis/layer.hpp>

using namespace trellis;

struct Mean {
  static constexpr auto help = "Averages over all axes but the last";

  Tensor operator()(LayerBuilder& /*layer*/, Tensor x) const {
    LayerBuilder::expect_axes(x, std::max(x.rank() - 1, 1));
    return reshape(mean(x, x.leading_axes()), {x.size(-1)});
  }
};
TRELLIS_LAYER(Mean, "mean")
