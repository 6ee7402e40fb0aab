#include "convolution.hpp"

struct Conv1d : trellis::Convolution<1> {
  static constexpr auto help = "A convolution over [time, channel]";
};
TRELLIS_LAYER(Conv1d, "conv1d")
