#pragma once

#include "exporter/onnx_graph.hpp"

// Offsets and strides in an array, as the slices and transposes that ONNX has for them.
namespace trellis::exporter {

/// The elements of `array` at `offset` plus a multiple of each of `strides`, in `shape`. The result
/// has size 1 where a stride is 0.
Value read_view(OnnxGraph& graph, const Value& array, std::int64_t offset, const Shape& strides,
                const Shape& shape);

/// `x` with its axes in the order of their `keys`.
Value sort_axes(OnnxGraph& graph, const Value& x, const Shape& keys);

/// A box of an array, in which the strides are those of the whole.
struct Piece {
  Value value;
  std::int64_t offset = 0;
  Shape strides;
};

/// The array of `size` elements that holds the pieces side by side, or one piece among zeros.
Value assemble(OnnxGraph& graph, const std::vector<Piece>& pieces, std::int64_t size);

}  // namespace trellis::exporter
