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

template <class T>
using RowStarts = std::array<const T*, vector_width<T>>;

/// Calls `put(column, its numbers)` for a square whose rows start at `row_at(row)`.
template <class T, class RowAt, class Put>
TRELLIS_INLINE void turn_square(RowAt row_at, Put put) {
  using V = Vec<T>;
  Native<T> square[V::size];  // NOLINT(*-avoid-c-arrays): std::array drops the vector type
  TRELLIS_UNROLL
  for (std::size_t row = 0; row < V::size; ++row) {
    square[row] = native(V::load(row_at(row)).registers[0]);
  }
  transpose_square<V::size / 2, T>(square);
  TRELLIS_UNROLL
  for (std::size_t column = 0; column < V::size; ++column) {
    V turned;
    turned.registers[0] = from_native<T>(square[column]);
    put(column, turned);
  }
}

/// The same for the square of the `rows` that starts at column `left`.
template <class T, class Put>
TRELLIS_INLINE void turn_square(const RowStarts<T>& rows, std::size_t left, Put put) {
  turn_square<T>([&](std::size_t row) { return rows[row] + left; },
                 [&](std::size_t column, const Vec<T>& numbers) { put(left + column, numbers); });
}

/// For a vector's worth of rows.
template <class T>
[[gnu::noinline]] TRELLIS_KERNEL void transpose_band(const RowStarts<T>& given, std::size_t columns,
                                                     T* to, std::size_t stride) {
  const RowStarts<T> rows = given;  // a copy, which no store can change
  const auto put = [&](std::size_t, const Vec<T>& numbers) {
    numbers.store(to);
    to += stride;
  };
  std::size_t left = 0;
  for (; left + rows.size() <= columns; left += rows.size()) {
    turn_square(rows, left, put);
  }
  if (left < columns) {
    turn_square(rows, left, [&](std::size_t column, const Vec<T>& numbers) {
      if (column < columns) {
        put(column, numbers);
      }
    });
  }
}

/// For fewer rows: the first `height`.
template <class T>
[[gnu::noinline]] TRELLIS_KERNEL void transpose_last_band(const RowStarts<T>& rows,
                                                          std::size_t height, std::size_t columns,
                                                          T* to, std::size_t stride) {
  for (std::size_t left = 0; left < columns; left += rows.size()) {
    turn_square(rows, left, [&](std::size_t column, const Vec<T>& numbers) {
      if (column < columns) {
        numbers.store_first(to + column * stride, height);
      }
    });
  }
}

}  // namespace detail

/// Works out a chain along each row of a matrix, with neighbouring rows in one vector.
template <class T>
class RowChains {
 public:
  using V = Vec<T>;
  /// Several vectors take turns, since each step must wait for the one before.
  static constexpr std::size_t most_rows = 4 * V::size;

  /// It may read a vector past the end of a row.
  RowChains(std::size_t columns, std::size_t stride) : columns_(columns), stride_(stride) {}

  /// For each column in turn, `sum = add(sum, column, its numbers)` for the `sums` of at most
  /// `most_rows` rows.
  template <class Add>
  TRELLIS_INLINE void operator()(const T* matrix, std::size_t rows, V* sums, Add add) const {
    std::array<std::size_t, V::size> last_rows;
    const std::size_t last = (rows - 1) / V::size;
    TRELLIS_UNROLL
    for (std::size_t row = 0; row < V::size; ++row) {
      last_rows[row] = std::min(row, (rows - 1) % V::size) * stride_;
    }
    const auto add_squares = [&](std::size_t left, auto is_inside) {
      for (std::size_t band = 0; band <= last; ++band) {
        const T* const corner = matrix + band * V::size * stride_ + left;
        const std::size_t* const offsets = band == last ? last_rows.data() : all_rows_.data();
        V sum = sums[band];
        detail::turn_square<T>([&](std::size_t row) { return corner + offsets[row]; },
                               [&](std::size_t column, const V& numbers) {
                                 if (is_inside(column)) {
                                   sum = add(sum, left + column, numbers);
                                 }
                               });
        sums[band] = sum;
      }
    };
    std::size_t left = 0;
    for (; left + V::size <= columns_; left += V::size) {
      add_squares(left, [](std::size_t) { return true; });
    }
    if (left < columns_) {
      add_squares(left, [rest = columns_ - left](std::size_t column) { return column < rest; });
    }
  }

 private:
  std::size_t columns_;
  std::size_t stride_;
  std::array<std::size_t, V::size> all_rows_ =
      [&]<std::size_t... Row>(std::index_sequence<Row...>) {
        return std::array{Row * stride_...};
      }(std::make_index_sequence<V::size>{});
};

/// to[column * stride + row] = row_at(row)[column]. It may read a vector past the end of a row.
template <class T, class RowAt>
void transpose(std::size_t rows, std::size_t columns, RowAt row_at, T* to, std::size_t stride) {
  if (columns <= 2) {
    for (std::size_t row = 0; row < rows; ++row) {
      const T* from = row_at(row);
      for (std::size_t column = 0; column < columns; ++column) {
        to[column * stride + row] = from[column];
      }
    }
    return;
  }
  detail::RowStarts<T> band;
  std::size_t top = 0;
  for (; top + band.size() <= rows; top += band.size()) {
    TRELLIS_UNROLL
    for (std::size_t row = 0; row < band.size(); ++row) {
      band[row] = row_at(top + row);
    }
    detail::transpose_band(band, columns, to + top, stride);
  }
  if (top < rows) {
    for (std::size_t row = 0; row < band.size(); ++row) {
      band[row] = row_at(std::min(top + row, rows - 1));
    }
    detail::transpose_last_band(band, rows - top, columns, to + top, stride);
  }
}

/// Transposes a dense matrix.
template <class T>
void transpose(std::size_t rows, std::size_t columns, const T* from, T* to) {
  transpose(
      rows, columns, [=](std::size_t row) { return from + row * columns; }, to, rows);
}

}  // namespace trellis
