// As torch.nn.MaxPool1d or MaxPool2d, by the shape.
#include "pooling.hpp"

using namespace trellis;

struct MaxPool : Pooling {
  static constexpr auto help = "The largest value in each window of a sequence or a picture";

  Tensor operator()(LayerBuilder& /*layer*/, Tensor x, std::int64_t size,
                    std::int64_t stride) const {
    return pool(x, size, stride, maximum);
  }
};
TRELLIS_LAYER(MaxPool, "max_pool")
