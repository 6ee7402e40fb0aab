#include "convolution.hpp"

struct Conv2d : trellis::Convolution<2> {
  static constexpr auto help = "A convolution over [height, width, channel]";
};
TRELLIS_LAYER(Conv2d, "conv2d")
