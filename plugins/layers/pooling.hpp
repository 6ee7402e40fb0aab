#pragma once

#include <trellis/layer.hpp>

namespace trellis {

/// Reduces each window of a sequence or a picture to one number a channel.
struct Pooling {
  static inline const std::tuple parameters{
      Integer{"size", no_default, "The size of a window along each axis", at_least_one}.required(),
      Integer{"stride", no_default, "The distance between windows; by default `size`",
              at_least_one}};

  /// `reduce(windows, axes)` is `mean` or `maximum`.
  static Tensor pool(Tensor x, std::int64_t size, std::int64_t stride, auto reduce) {
    LayerBuilder::expect_axes(x, x.rank() == 3 ? 2 : 1);
    const int rank = x.rank();
    std::vector<int> within;
    for (int axis = 0; axis < rank - 1; ++axis) {
      x = windows(x, axis, size, stride != 0 ? stride : size);
      within.push_back(rank + axis);
    }
    return reshape(reduce(x, within), {x.shape.begin(), x.shape.begin() + rank});
  }
};

}  // namespace trellis
