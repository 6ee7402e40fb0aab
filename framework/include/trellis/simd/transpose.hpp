#pragma once

#include <algorithm>
#include <array>
#include <utility>

#include <trellis/simd/vec.hpp>

namespace trellis {
namespace detail {

/// Swaps the off-diagonal blocks of size `Block` between two rows.
template <std::size_t Block, class T, std::size_t... Index>
TRELLIS_INLINE void swap_blocks(Native<T>& upper, Native<T>& lower, std::index_sequence<Index...>) {
  constexpr std::size_t width = sizeof...(Index);
  const Native<T> first = __builtin_shufflevector(
      upper, lower, ((Index & Block) == 0 ? Index : width + Index - Block)...);
  lower = __builtin_shufflevector(upper, lower,
                                  ((Index & Block) == 0 ? Index + Block : width + Index)...);
  upper = first;
}

template <std::size_t Block, class T>
TRELLIS_INLINE void transpose_square(Native<T>* rows) {
  if constexpr (Block > 0) {
    TRELLIS_UNROLL
    for (std::size_t row = 0; row < vector_width<T>; ++row) {
      if ((row & Block) == 0) {
        swap_blocks<Block, T>(rows[row], rows[row + Block],
                              std::make_index_sequence<vector_width<T>>{});
      }
    }
    transpose_square<Block / 2, T>(rows);
  }
}

}  // namespace detail

/// to[column * stride + row] = row_at(row)[column]. It may read a vector past the end of a row.
template <class T, class RowAt>
void transpose(std::size_t rows, std::size_t columns, RowAt row_at, T* to, std::size_t stride) {
  using V = Vec<T>;
  if (columns <= 2) {
    for (std::size_t row = 0; row < rows; ++row) {
      const T* from = row_at(row);
      for (std::size_t column = 0; column < columns; ++column) {
        to[column * stride + row] = from[column];
      }
    }
    return;
  }
  for (std::size_t top = 0; top < rows; top += V::size) {
    const std::size_t height = std::min(V::size, rows - top);
    std::array<const T*, V::size> from;
    for (std::size_t row = 0; row < V::size; ++row) {
      from[row] = row_at(top + std::min(row, height - 1));
    }
    for (std::size_t left = 0; left < columns; left += V::size) {
      Native<T> square[V::size];  // NOLINT(*-avoid-c-arrays): std::array drops the vector type
      TRELLIS_UNROLL
      for (std::size_t row = 0; row < V::size; ++row) {
        square[row] = native(V::load(from[row] + left).registers[0]);
      }
      detail::transpose_square<V::size / 2, T>(square);
      TRELLIS_UNROLL
      for (std::size_t column = 0; column < V::size; ++column) {
        if (left + column < columns) {
          V turned;
          turned.registers[0] = from_native<T>(square[column]);
          T* place = to + (left + column) * stride + top;
          height == V::size ? turned.store(place) : turned.store_first(place, height);
        }
      }
    }
  }
}

/// Transposes a dense matrix.
template <class T>
void transpose(std::size_t rows, std::size_t columns, const T* from, T* to) {
  transpose(
      rows, columns, [=](std::size_t row) { return from + row * columns; }, to, rows);
}

}  // namespace trellis
