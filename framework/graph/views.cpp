// The tensor operations that only rearrange numbers. Most of them move none.
#include <algorithm>

#include <fmt/format.h>

#include <trellis/error.hpp>
#include <trellis/text.hpp>

#include "graph/graph.hpp"

namespace trellis {
namespace {

/// The strides that give `x` another shape in place, if there are any.
std::optional<Shape> strides_as(const Tensor& x, const Shape& shape) {
  Shape strides(shape.size());
  std::size_t from = x.shape.size();
  // The evenly spaced elements of `x` that the new axes have not yet taken.
  std::int64_t count = 1;
  std::int64_t stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    while (count % shape[axis] != 0) {
      if (--from; count == 1) {
        stride = x.view.strides[from];
      } else if (x.shape[from] > 1 && x.view.strides[from] != stride * count) {
        return {};
      }
      count *= x.shape[from];
    }
    strides[axis] = stride;
    stride *= shape[axis];
    count /= shape[axis];
  }
  return strides;
}

/// A new array into whose slices `parts` will be copied.
Tensor room_for(const std::vector<Tensor>& parts, const Shape& shape, bool keeps_zeros) {
  Graph& graph = *parts[0].graph;
  Array array{.scope = graph.open_scan != 0 ? Array::Scope::sample : Array::Scope::weights,
              .keeps_zeros = keeps_zeros};
  for (const Tensor& part : parts) {
    array.scope = std::max(array.scope, graph.arrays[part.view.array].scope);
  }
  return graph.add(array, shape);
}

}  // namespace

Tensor reshape(const Tensor& x, const Shape& shape) {
  if (elements(shape) != elements(x.shape)) {
    throw InputError(fmt::format("the shape {} has {}, but {} before it has {}", shape_text(shape),
                                 counted(elements(shape), "number"), shape_text(x.shape),
                                 elements(x.shape)));
  }
  const std::optional<Shape> strides = strides_as(x, shape);
  Tensor result = strides ? x : copy(x);
  result.shape = shape;
  result.view.strides = strides ? *strides : dense_strides(shape);
  return result;
}

Tensor transpose(Tensor x, int first, int second) {
  std::swap(x.shape[axis_of(x, first)], x.shape[axis_of(x, second)]);
  std::swap(x.view.strides[axis_of(x, first)], x.view.strides[axis_of(x, second)]);
  return x;
}

Tensor flip(Tensor x, int axis) {
  std::int64_t& stride = x.view.strides[axis_of(x, axis)];
  x.view.offset += (x.size(axis) - 1) * stride;
  stride = -stride;
  return x;
}

Tensor slice(Tensor x, int axis, std::int64_t first, std::int64_t count) {
  if (first < 0 || count < 1 || count > x.size(axis) - first) {
    throw InputError(fmt::format("a slice of length {} from {} on does not fit in axis {} of {}",
                                 count, first, axis, shape_text(x.shape)));
  }
  x.view.offset += first * x.view.strides[axis_of(x, axis)];
  x.shape[axis_of(x, axis)] = count;
  return x;
}

Tensor join(const std::vector<Tensor>& parts, int axis) {
  Shape shape = parts.at(0).shape;
  std::int64_t& length = shape[axis_of(parts[0], axis)] = 0;
  for (const Tensor& part : parts) {
    length += part.size(axis);
  }
  Tensor joined = room_for(parts, shape, false);
  std::int64_t first = 0;
  for (const Tensor& part : parts) {
    const Tensor place = slice(joined, axis, first, part.size(axis));
    joined.graph->note({Operation::Kind::sum}, {broadcast(part, place.shape)}, place);
    first += part.size(axis);
  }
  return joined;
}

Tensor pad(const Tensor& x, const Shape& zeros) {
  Shape shape = x.shape;
  for (int axis = 0; axis < std::ssize(zeros); ++axis) {
    shape[axis_of(x, axis)] += 2 * zeros[axis];
  }
  if (shape == x.shape) {
    return x;
  }
  Tensor padded = room_for({x}, shape, true);
  Tensor inside = padded;
  for (int axis = 0; axis < std::ssize(zeros); ++axis) {
    inside = slice(inside, axis, zeros[axis], x.shape[axis]);
  }
  x.graph->note({Operation::Kind::sum}, {x}, inside);
  return padded;
}

Tensor windows(Tensor x, int axis, std::int64_t size, std::int64_t stride, std::int64_t dilation) {
  const std::size_t along = axis_of(x, axis);
  const double reach = static_cast<double>(size - 1) * dilation + 1;
  if (size < 1 || stride < 1 || dilation < 1 || reach > x.shape[along]) {
    throw InputError(fmt::format(
        "a window that spans {} does not fit in axis {} of {}; add padding, or use a smaller one",
        reach, along, shape_text(x.shape)));
  }
  x.shape[along] = (x.shape[along] - static_cast<std::int64_t>(reach)) / stride + 1;
  x.shape.push_back(size);
  x.view.strides.push_back(size == 1 ? 0 : x.view.strides[along] * dilation);
  x.view.strides[along] *= x.shape[along] == 1 ? 0 : stride;
  return x;
}

Tensor detach(Tensor x) {
  x.view.is_detached = true;
  return x;
}

}  // namespace trellis
