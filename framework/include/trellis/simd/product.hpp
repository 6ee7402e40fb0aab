#pragma once

#include <algorithm>
#include <array>
#include <utility>

#include <trellis/buffer.hpp>
#include <trellis/simd/vec.hpp>

namespace trellis {

/// A matrix whose elements hold a number a lane. Strides count elements, and may be 0.
template <class T>
struct MatrixView {
  const T* data = nullptr;
  std::size_t row_stride = 0;
  std::size_t column_stride = 1;

  [[nodiscard]] MatrixView transposed() const { return {data, column_stride, row_stride}; }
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
  /// Dense, [row][column][lane].
  T* result = nullptr;
  /// Null for zeros; else dense rows that lie `start_stride` elements apart: 0 repeats one row.
  const T* start = nullptr;
  std::size_t start_stride = 0;
  /// Null, or laid out like the result, which it may be.
  const T* factors = nullptr;

  /// The same for `count` rows from `first` on.
  [[nodiscard]] Product part(std::size_t first, std::size_t count, std::size_t width) const {
    Product piece = *this;
    piece.rows = count;
    piece.left.data += first * left.row_stride * width;
    piece.result += first * columns * width;
    piece.start += start == nullptr ? 0 : first * start_stride * width;
    piece.factors += factors == nullptr ? 0 : first * columns * width;
    return piece;
  }
};

namespace detail {

/// What a register holds: a row's neighbouring columns of one run, or one element of several runs.
enum class Across { columns, lanes };

/// Tiles of the result; columns count registers.
struct Tiles {
  std::size_t first_row;
  std::size_t end_row;
  std::size_t first_column;
  std::size_t end_column;
};

/// Works out tiles of Rows × Columns registers, which stay in registers along the whole depth.
template <class T, Across Way, std::size_t Rows, std::size_t Columns>
[[gnu::noinline]] TRELLIS_KERNEL void multiply_tiles(const Product<T>& product,
                                                     const Tiles& tiles) {
  using V = Vec<T>;
  constexpr std::size_t width = Way == Across::lanes ? V::size : 1;
  const std::size_t left_row = product.left.row_stride * width;
  const std::size_t left_step = product.left.column_stride * width;
  const std::size_t right_step = product.right.row_stride * width;
  const std::size_t right_column =
      Way == Across::lanes ? product.right.column_stride * width : V::size;
  const std::size_t result_row = product.columns * width;
  const std::size_t start_row = product.start_stride * width;

  for (std::size_t column = tiles.first_column; column < tiles.end_column; column += Columns) {
    const std::size_t last_size = result_row - (column + Columns - 1) * V::size;
    for (std::size_t row = tiles.first_row; row < tiles.end_row; row += Rows) {
      std::array<V, Rows * Columns> sums;
      const auto each = [&](auto act) {
        TRELLIS_UNROLL
        for (std::size_t at = 0; at < sums.size(); ++at) {
          act(sums[at], at / Columns, at % Columns);
        }
      };
      if (product.start == nullptr) {
        each([](V& sum, std::size_t, std::size_t) { sum = 0; });
      } else {
        const T* start = product.start + row * start_row + column * V::size;
        each([&](V& sum, std::size_t i, std::size_t j) {
          sum = V::load(start + i * start_row + j * V::size);
        });
      }

      const T* left = product.left.data + row * left_row;
      const T* right = product.right.data + column * right_column;
      std::size_t steps = product.depth;
      do {
        each([&](V& sum, std::size_t i, std::size_t j) {
          const V factor =
              Way == Across::lanes ? V::load(left + i * left_row) : V(left[i * left_row]);
          sum = fma(factor, V::load(right + j * right_column), sum);
        });
        left += left_step;
        right += right_step;
      } while (--steps > 0);

      const std::size_t corner = row * result_row + column * V::size;
      if (product.factors != nullptr) {
        const T* factors = product.factors + corner;
        each([&](V& sum, std::size_t i, std::size_t j) {
          sum *= V::load(factors + i * result_row + j * V::size);
        });
      }
      T* result = product.result + corner;
      each([&](V& sum, std::size_t i, std::size_t j) {
        if (Way == Across::columns && j == Columns - 1 && last_size < V::size) {
          sum.store_first(result + i * result_row + j * V::size, last_size);
        } else {
          sum.store(result + i * result_row + j * V::size);
        }
      });
    }
  }
}

/// Covers all rows of some columns with tiles of `Rows`, and what is left with one lower tile.
template <class T, Across Way, std::size_t Rows, std::size_t Columns>
void multiply_columns(const Product<T>& product, std::size_t first, std::size_t end) {
  if (first == end) {
    return;
  }
  const std::size_t whole = product.rows - product.rows % Rows;
  if (whole > 0) {
    multiply_tiles<T, Way, Rows, Columns>(product, {0, whole, first, end});
  }
  [&]<std::size_t... Lower>(std::index_sequence<Lower...>) {
    ((product.rows - whole == Lower + 1
          ? multiply_tiles<T, Way, Lower + 1, Columns>(product, {whole, product.rows, first, end})
          : void()),
     ...);
  }(std::make_index_sequence<Rows - 1>{});
}

/// Picks tiles of 8 to 12 registers: enough chains to hide the latency of a multiply-add.
template <class T, Across Way>
void multiply_tiled(const Product<T>& product) {
  const std::size_t columns =
      Way == Across::lanes ? product.columns : divide_up(product.columns, vector_width<T>);
  std::size_t done = 0;
  if (product.rows == 1) {
    done = columns - columns % 8;
    multiply_columns<T, Way, 1, 8>(product, 0, done);
  }
  if (product.rows <= 2) {
    const std::size_t first = std::exchange(done, columns - columns % 4);
    multiply_columns<T, Way, 2, 4>(product, first, done);
  }
  const std::size_t left = columns - done;
  if (left == 1) {
    multiply_columns<T, Way, 8, 1>(product, done, columns);
    return;
  }
  const std::size_t in_pairs = std::array<std::size_t, 3>{0, 4, 2}[left % 3];
  multiply_columns<T, Way, 4, 3>(product, done, columns - in_pairs);
  multiply_columns<T, Way, 6, 2>(product, columns - in_pairs, columns);
}

/// For the wide packs of tiny networks, whose lanes alone fill the registers.
template <class T, std::size_t Registers>
TRELLIS_KERNEL void multiply_wide(const Product<T>& given, std::size_t width) {
  using V = Vec<T, Registers>;
  const Product<T> product = given;
  const std::size_t left_step = product.left.column_stride * width;
  const std::size_t right_step = product.right.row_stride * width;
  for (std::size_t lane = 0; lane < width; lane += V::size) {
    std::size_t place = lane;
    for (std::size_t row = 0; row < product.rows; ++row) {
      for (std::size_t column = 0; column < product.columns; ++column, place += width) {
        V sum = product.start == nullptr
                    ? V(0)
                    : V::load(product.start + (row * product.start_stride + column) * width + lane);
        const T* left = product.left.data + row * product.left.row_stride * width + lane;
        const T* right = product.right.data + column * product.right.column_stride * width + lane;
        std::size_t steps = product.depth;
        do {
          sum = fma(V::load(left), V::load(right), sum);
          left += left_step;
          right += right_step;
        } while (--steps > 0);
        if (product.factors != nullptr) {
          sum *= V::load(product.factors + place);
        }
        sum.store(product.result + place);
      }
    }
  }
}

}  // namespace detail

/// Works out `product`, whose depth is at least 1, for a pack of `width` lanes.
template <class T>
void multiply(const Product<T>& product, std::size_t width) {
  switch (width / vector_width<T>) {
    case 0:
      return detail::multiply_tiled<T, detail::Across::columns>(product);
    case 1:
      return detail::multiply_tiled<T, detail::Across::lanes>(product);
    case 2:
      return detail::multiply_wide<T, 2>(product, width);
    case 4:
      return detail::multiply_wide<T, 4>(product, width);
    default:
      return detail::multiply_wide<T, 8>(product, width);
  }
}

}  // namespace trellis
