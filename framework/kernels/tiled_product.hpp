#pragma once

#include <algorithm>
#include <cstdlib>

#include <trellis/product.hpp>
#include <trellis/simd/across.hpp>

namespace trellis {

/// Any product of a lone run, or of a pack of one vector.
template <class T, Across Way>
void multiply_tiled(const Product<T>& product);

/// Where a row of the left matrix and of the result starts, in numbers.
template <class T>
TRELLIS_INLINE Offsets row_at(const Product<T>& product, std::size_t row, std::size_t width) {
  return product.row_offsets != nullptr
             ? product.row_offsets[row]
             : Offsets{static_cast<std::ptrdiff_t>(row * product.left.row_stride * width),
                       static_cast<std::ptrdiff_t>(row * product.result_row() * width)};
}
template <class T>
TRELLIS_INLINE const T* start_of(const Product<T>& product, std::size_t row, const Offsets& at,
                                 std::size_t width) {
  return product.start + (product.row_offsets != nullptr && product.start_stride != 0
                              ? at.other
                              : row * product.start_stride * width);
}

/// Calls `step(offset in the left matrix, offset in the right)` along the depth.
template <class T, class Step>
TRELLIS_INLINE void along_depth(const Product<T>& product, std::size_t width, Step step) {
  std::size_t steps = product.depth;
  if (const Offsets* next = product.depth_offsets) {
    do {
      step(next->left, next->other);
    } while (++next, --steps > 0);
    return;
  }
  const std::size_t left_step = product.left.column_stride * width;
  const std::size_t right_step = product.right.row_stride * width;
  std::size_t left = 0;
  std::size_t right = 0;
  do {
    step(left, right);
    left += left_step;
    right += right_step;
  } while (--steps > 0);
}

/// Whether a row of the left matrix lies together, as a sample's numbers do.
template <class T>
bool has_compact_rows(const Product<T>& product) {
  return product.row_offsets != nullptr
             ? std::abs(product.row_offsets[1].left - product.row_offsets[0].left) >
                   std::ptrdiff_t{vector_width<T>}
             : product.left.row_stride > 1;
}

/// The same product for `count` steps of its depth from `first` on, which go on from the result.
template <class T>
Product<T> some_steps(const Product<T>& product, std::size_t first, std::size_t count,
                      std::size_t width) {
  Product<T> piece = product;
  piece.depth = std::min(count, product.depth - first);
  if (product.depth_offsets != nullptr) {
    piece.depth_offsets += first;
  } else {
    piece.left.data += first * product.left.column_stride * width;
    piece.right.data += first * product.right.row_stride * width;
  }
  piece.start = first == 0 ? product.start : product.result;
  piece.start_stride = first == 0 ? product.start_stride : product.result_row();
  piece.factors = first + piece.depth == product.depth ? product.factors : nullptr;
  return piece;
}

}  // namespace trellis
