#pragma once

#include <cstddef>

#include <trellis/interface/pack.hpp>

namespace trellis {

/// A matrix whose elements hold a number a lane. Strides count elements, and may be 0.
template <class T>
struct MatrixView {
  const T* data = nullptr;
  std::size_t row_stride = 0;
  std::size_t column_stride = 1;
};

/// Where a row, or a step along the depth, lies in the left matrix and in one other, in numbers.
struct Offsets {
  std::ptrdiff_t left = 0;
  std::ptrdiff_t other = 0;
};

/// result = (start + left right) ∘ factors, for every lane.
///
/// Each element is one chain of fused multiply-adds in index order, whatever the tiling, so its
/// bits do not depend on the width of the pack or of a vector. A BLAS promises no such thing.
template <class T>
struct Product {
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t depth = 0;
  MatrixView<T> left;
  /// In a pack of one lane, its column stride must be 1.
  MatrixView<T> right;
  /// [row][column][lane]
  T* result = nullptr;
  /// Null for zeros; else dense rows that lie `start_stride` elements apart: 0 repeats one row.
  const T* start = nullptr;
  std::size_t start_stride = 0;
  /// Null, or laid out like the result, which it may be.
  const T* factors = nullptr;
  /// From one row of the result to the next; 0 for `columns`.
  std::size_t result_stride = 0;
  /// Null, or in place of the strides where they are uneven, as in a convolution: each row of
  /// `left` and of the result, and each column of `left` and row of `right`. With the first,
  /// `start` repeats one row or is laid out like the result.
  const Offsets* row_offsets = nullptr;
  const Offsets* depth_offsets = nullptr;
  /// Whether `left` is all ones.
  bool is_sum = false;

  [[nodiscard]] std::size_t result_row() const {
    return result_stride == 0 ? columns : result_stride;
  }

  /// The same for `count` rows from `first` on.
  [[nodiscard]] Product part(std::size_t first, std::size_t count, std::size_t width) const {
    Product piece = *this;
    piece.rows = count;
    if (row_offsets != nullptr) {
      piece.row_offsets += first;
      return piece;
    }
    piece.left.data += first * left.row_stride * width;
    piece.result += first * result_row() * width;
    piece.start += start == nullptr ? 0 : first * start_stride * width;
    piece.factors += factors == nullptr ? 0 : first * result_row() * width;
    return piece;
  }
};

/// Works out `product`, whose depth is at least 1, for a pack of `width` lanes. A large one is
/// shared among the idle threads of `host`, if that is given.
template <class T>
TRELLIS_SHARED void multiply(const Product<T>& product, std::size_t width,
                             const Host* host = nullptr);

}  // namespace trellis
