#include "graph/graph.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <trellis/error.hpp>

namespace trellis {

std::string shape_text(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

std::int64_t elements(const Shape& shape) {
  constexpr double most = 1e9;
  if (std::ranges::any_of(shape, [](std::int64_t size) { return size < 1; })) {
    throw InputError(fmt::format("a tensor of shape {} would be empty", shape_text(shape)));
  }
  const double count = std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies<>());
  if (count > most) {
    throw InputError(fmt::format("a tensor of shape {} has {:.3g} numbers, and the limit is {:g}",
                                 shape_text(shape), count, most));
  }
  return static_cast<std::int64_t>(count);
}

Shape dense_strides(const Shape& shape) {
  Shape strides(shape.size());
  std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), std::int64_t{1},
                      std::multiplies<>());
  return strides;
}

bool is_whole(const View& view, const Shape& shape, std::int64_t size) {
  std::int64_t stride = 1;
  for (std::size_t axis = shape.size(); axis-- > 0; stride *= shape[axis]) {
    if (shape[axis] > 1 && view.strides[axis] != stride) {
      return false;
    }
  }
  return view.offset == 0 && stride == size;
}

std::size_t axis_of(const Tensor& x, int axis) {
  if (axis < -x.rank() || axis >= x.rank()) {
    throw InputError(fmt::format("a tensor of shape {} has no axis {}", shape_text(x.shape), axis));
  }
  return axis < 0 ? axis + x.rank() : axis;
}

std::int64_t Tensor::size(int axis) const { return shape[axis_of(*this, axis)]; }

std::vector<int> Tensor::leading_axes() const {
  std::vector<int> axes(std::max(rank() - 1, 0));
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Tensor broadcast(const Tensor& x, const Shape& shape) {
  Tensor spread{shape,
                x.graph,
                {x.view.array, x.view.offset, Shape(shape.size()), x.view.is_detached},
                x.time_stride};
  for (std::size_t back = 1; back <= x.shape.size(); ++back) {
    const std::int64_t size = x.shape.end()[-back];
    if (back > shape.size() || (size != 1 && size != shape.end()[-back])) {
      throw InputError(fmt::format("the shapes {} and {} do not fit each other",
                                   shape_text(x.shape), shape_text(shape)));
    }
    spread.view.strides.end()[-back] = size == 1 ? 0 : x.view.strides.end()[-back];
  }
  return spread;
}

Tensor Graph::add(Array array, const Shape& shape) {
  const std::int64_t size = elements(shape);
  const bool is_stepped = open_scan != 0 && array.place == Array::Place::work;
  array.size = is_stepped ? elements({scan_length, size}) : size;
  array.row = array.place == Array::Place::work && !shape.empty() ? shape.back() : 0;
  arrays.push_back(std::move(array));
  return {shape, this, {arrays.size() - 1, 0, dense_strides(shape)}, is_stepped ? size : 0};
}

void Graph::note(Operation operation, const std::vector<Tensor>& inputs, const Tensor& result) {
  const auto view_of = [&](const Tensor& x) {
    View view = x.view;
    if (open_scan != 0) {
      view.strides.insert(view.strides.begin(), x.time_stride);
    } else if (x.time_stride != 0) {
      throw InputError("a tensor from inside a scan is used outside it; return it as state");
    }
    return view;
  };
  Array& array = arrays[result.view.array];
  operation.shape = result.shape;
  operation.over_samples = array.scope == Array::Scope::sample;
  operation.inputs.reserve(inputs.size());
  for (const Tensor& input : inputs) {
    operation.inputs.push_back(view_of(input));
    const Array& read = arrays[input.view.array];
    operation.over_samples |= read.scope == Array::Scope::sample;
    array.needs_gradient |=
        read.needs_gradient && !input.view.is_detached && array.place == Array::Place::work;
  }
  operation.results.clear();
  operation.results.push_back({view_of(result)});
  operation.scan = open_scan;
  if (open_scan != 0) {
    operation.shape.insert(operation.shape.begin(), scan_length);
  }
  operations.push_back(std::move(operation));
}

Tensor Graph::note(Operation operation, const std::vector<Tensor>& inputs,
                   const std::vector<int>& summed) {
  Array array{.scope = open_scan != 0 ? Array::Scope::sample : Array::Scope::weights};
  for (const Tensor& input : inputs) {
    array.scope = std::max(array.scope, arrays[input.view.array].scope);
  }
  Shape shape = inputs[0].shape;
  for (const int axis : summed) {
    shape[axis_of(inputs[0], axis)] = 1;
  }
  Tensor result = add(array, shape);
  note(std::move(operation), inputs, broadcast(result, inputs[0].shape));
  return result;
}

Tensor copy(const Tensor& x) { return x.graph->note({Operation::Kind::sum}, {x}); }

Tensor whole(const Tensor& x) {
  const std::int64_t size = x.graph->arrays[x.view.array].size;
  return is_whole(x.view, x.shape, x.time_stride == 0 ? size : x.time_stride) ? x : copy(x);
}

std::vector<bool> overlapping_axes(const View& view, const Shape& shape) {
  std::vector<std::size_t> longest_first(shape.size());
  std::iota(longest_first.begin(), longest_first.end(), 0);
  std::ranges::stable_sort(longest_first, std::greater<>(), [&](auto axis) { return shape[axis]; });
  std::vector<bool> overlaps(shape.size());
  std::vector<std::pair<std::int64_t, std::int64_t>> kept;  // stride and size, by stride
  for (const std::size_t axis : longest_first) {
    if (shape[axis] == 1 || view.strides[axis] == 0) {
      continue;
    }
    const std::pair added{std::abs(view.strides[axis]), shape[axis]};
    const auto place = kept.insert(std::ranges::upper_bound(kept, added), added);
    std::int64_t reach = 0;
    for (const auto& [stride, size] : kept) {
      overlaps[axis] = overlaps[axis] || stride <= reach;
      reach += stride * (size - 1);
    }
    if (overlaps[axis]) {
      kept.erase(place);
    }
  }
  return overlaps;
}

Shape own_shape(const View& view, Shape shape) {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    shape[axis] = view.strides[axis] == 0 ? 1 : shape[axis];
  }
  return shape;
}

bool overlaps(const View& view, const Shape& shape) {
  return std::ranges::count(overlapping_axes(view, shape), true) > 0;
}

}  // namespace trellis
