// A convolution is a linear layer on windows of its input, as torch.nn.Conv1d and Conv2d.
#pragma once

#include <trellis/layer.hpp>

namespace trellis {

template <int Axes>
struct Convolution {
  static inline const std::tuple parameters{
      Integer{"channels", no_default, "Output channels", at_least_one}.required(),
      Integer{"kernel", no_default, "The size of a window along each axis", at_least_one}
          .required(),
      Integer{"stride", 1, "The distance between windows", at_least_one},
      Integer{"padding", 0, "Zeros at both ends of each axis", {.low = 0, .high = 1e9}},
      Integer{"dilation", 1, "The distance between a window's elements", at_least_one},
      Flag{"bias", true, "Whether it adds a bias"}};

  Tensor operator()(LayerBuilder& layer, Tensor x, std::int64_t channels, std::int64_t kernel,
                    std::int64_t stride, std::int64_t padding, std::int64_t dilation,
                    bool has_bias) const {
    LayerBuilder::expect_axes(x, Axes);
    Shape shape{channels, x.size(-1)};
    x = pad(x, Shape(Axes, padding));
    for (int axis = 0; axis < Axes; ++axis) {
      x = windows(x, axis, kernel, stride, dilation);
      shape.push_back(kernel);
    }
    const Init start = Init::fan_in(elements(shape) / channels);
    const Tensor weight = layer.matrix("weight", shape, start);
    return has_bias ? linear(x, weight, layer.bias("bias", channels, start)) : linear(x, weight);
  }
};

}  // namespace trellis
