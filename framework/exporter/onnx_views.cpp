#include "exporter/onnx_views.hpp"

#include <algorithm>
#include <numeric>

namespace trellis::exporter {
namespace {

/// An axis of the array, along which some axes of a view run: several where windows overlap.
struct ArrayAxis {
  std::int64_t stride = 1;
  Shape view_axes;
};

/// Cuts the array into as many axes as it can, so that no axis of the view leaves its own. The
/// outermost comes first.
std::vector<ArrayAxis> array_axes(std::int64_t size, std::int64_t offset, const Shape& strides,
                                  const Shape& shape) {
  Shape finest_first;
  for (std::int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] > 1 && strides[axis] != 0) {
      finest_first.push_back(axis);
    }
  }
  std::ranges::stable_sort(finest_first, {}, [&](auto axis) { return std::abs(strides[axis]); });
  std::vector<ArrayAxis> found(1);
  // How far the finer axes reach from the offset.
  std::int64_t back = 0;
  std::int64_t ahead = 0;
  for (auto axis = finest_first.begin(); axis != finest_first.end(); ++axis) {
    const std::int64_t cut = std::accumulate(
        axis, finest_first.end(), size,
        [&](std::int64_t divisor, auto coarser) { return std::gcd(divisor, strides[coarser]); });
    if (cut > found.back().stride && offset % cut >= back && offset % cut + ahead < cut) {
      found.push_back({cut});
    }
    found.back().view_axes.push_back(*axis);
    std::ranges::sort(found.back().view_axes);
    (strides[*axis] < 0 ? back : ahead) += std::abs(strides[*axis]) * (shape[*axis] - 1);
  }
  std::ranges::reverse(found);
  return found;
}

/// The places along `axis` that its view axes visit, from `first`.
Shape visited_places(const ArrayAxis& axis, std::int64_t first, const Shape& strides,
                     const Shape& shape) {
  Shape places{first};
  for (const std::int64_t along : axis.view_axes) {
    Shape more;
    for (const std::int64_t place : places) {
      for (std::int64_t step = 0; step < shape[along]; ++step) {
        more.push_back(place + step * strides[along] / axis.stride);
      }
    }
    places = std::move(more);
  }
  return places;
}

}  // namespace

Value read_view(OnnxGraph& graph, const Value& array, std::int64_t offset, const Shape& strides,
                const Shape& shape) {
  const std::int64_t size = elements(array.shape);
  const std::vector<ArrayAxis> axes = array_axes(size, offset, strides, shape);
  Value x = array.as({});
  for (std::size_t index = 0; index < axes.size(); ++index) {
    x.shape.push_back((index == 0 ? size : axes[index - 1].stride) / axes[index].stride);
  }
  Shape as_stored;
  for (std::size_t index = 0; index < axes.size(); ++index) {
    const auto& [stride, along] = axes[index];
    const std::int64_t first = offset / stride % x.shape[index];
    if (along.empty()) {
      x = graph.slice(x, index, first, 1);
    } else if (along.size() == 1) {
      x = graph.slice(x, index, first, shape[along[0]], strides[along[0]] / stride);
    } else {
      const Shape places = visited_places(axes[index], first, strides, shape);
      Shape gathered = x.shape;
      gathered[index] = std::ssize(places);
      x = graph.node("Gather", {x, graph.integers(places)}, gathered, {{"axis", x.axis(index)}});
    }
    as_stored.insert(as_stored.end(), along.begin(), along.end());
  }

  Shape own(shape.size(), 1);
  x.shape.clear();
  for (const std::int64_t axis : as_stored) {
    x.shape.push_back(own[axis] = shape[axis]);
  }
  return sort_axes(graph, x, as_stored).as(own);
}

Value sort_axes(OnnxGraph& graph, const Value& x, const Shape& keys) {
  Shape order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::int64_t axis) { return keys[axis]; });
  return graph.transpose(x, order);
}

Value assemble(OnnxGraph& graph, const std::vector<Piece>& pieces, std::int64_t size) {
  const auto& [first, offset, strides] = pieces.front();
  if (elements(first.shape) == size) {
    return first;
  }
  Shape shape;
  Shape before;
  Shape after;
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    shape.push_back((axis == 0 ? size : strides[axis - 1]) / strides[axis]);
    before.push_back(offset / strides[axis] % shape[axis]);
    after.push_back(shape[axis] - before[axis] - first.shape[axis]);
  }
  if (pieces.size() > 1) {
    std::vector<Value> parts(pieces.size());
    std::ranges::transform(pieces, parts.begin(), &Piece::value);
    return graph.concatenate(parts, std::ranges::mismatch(shape, first.shape).in1 - shape.begin());
  }
  Shape zeros = first.for_all_axes(0, before);
  std::ranges::copy(first.for_all_axes(0, after), std::back_inserter(zeros));
  return graph.node("Pad", {first, graph.integers(zeros)}, shape);
}

}  // namespace trellis::exporter
