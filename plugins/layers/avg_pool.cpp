// As torch.nn.AvgPool1d or AvgPool2d, by the shape.
#include "pooling.hpp"

using namespace trellis;

struct AvgPool : Pooling {
  static constexpr auto help = "The mean of each window of a sequence or a picture";

  Tensor operator()(LayerBuilder& /*layer*/, Tensor x, std::int64_t size,
                    std::int64_t stride) const {
    return pool(x, size, stride, mean);
  }
};
TRELLIS_LAYER(AvgPool, "avg_pool")
