// Products as tiles of the result, which stay in registers along the depth.
#include "kernels/tiled_product.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include <trellis/buffer.hpp>
#include <trellis/simd/transpose.hpp>

namespace trellis {
namespace {

/// Tiles of the result; columns count registers.
struct Tiles {
  std::size_t first_row;
  std::size_t end_row;
  std::size_t first_column;
  std::size_t end_column;
  /// The column at which the right matrix starts.
  std::size_t right_origin;
};

/// A product so shallow that storing it is the work: rows go out in order, `Rows` at a time.
template <class T, Across Way, std::size_t Rows, std::size_t Depth, bool HasFactors>
TRELLIS_INLINE void stream_rows(const Product<T>& product, std::size_t first, std::size_t end) {
  using V = Vec<T>;
  using Column = Vec<T, Rows>;
  constexpr std::size_t width = Way == Across::lanes ? V::size : 1;
  const std::size_t length = product.result_row() * width;
  const std::size_t right_column =
      Way == Across::lanes ? product.right.column_stride * width : V::size;
  const std::size_t right_step = product.right.row_stride * width;
  static constexpr std::array<T, V::size> zeros{};
  const bool has_start = product.start != nullptr;
  const std::size_t start_row = has_start ? product.start_stride * width : 0;
  for (std::size_t row = first; row < end; row += Rows) {
    std::array<Column, Depth> lefts;
    TRELLIS_UNROLL
    for (std::size_t at = 0; at < Depth * Rows; ++at) {
      const T* left = product.left.data + ((row + at % Rows) * product.left.row_stride +
                                           at / Rows * product.left.column_stride) *
                                              width;
      lefts[at / Rows].registers[at % Rows] = load_across<Way>(left).registers[0];
    }
    const T* start = has_start ? product.start + row * start_row : zeros.data();
    const T* right = product.right.data;
    for (std::size_t at = row * length, row_end = at + product.columns * width; at < row_end;
         at += V::size) {
      Column sums = Column::load(start, start_row);
      TRELLIS_UNROLL
      for (std::size_t step = 0; step < Depth; ++step) {
        sums = fma(lefts[step], Column(V::load(right + step * right_step)), sums);
      }
      if constexpr (HasFactors) {
        sums *= Column::load(product.factors + at, length);
      }
      if (Way == Across::lanes || at + V::size <= row_end) [[likely]] {
        sums.store(product.result + at, length);
      } else {
        TRELLIS_UNROLL
        for (std::size_t next = 0; next < Rows; ++next) {
          V one;
          one.registers[0] = sums.registers[next];
          one.store_first(product.result + at + next * length, row_end - at);
        }
      }
      start += has_start ? V::size : 0;
      right += right_column;
    }
  }
}

template <class T, Across Way, std::size_t Depth, bool HasFactors>
[[gnu::noinline]] TRELLIS_KERNEL void multiply_shallow(const Product<T>& given) {
  const Product<T> product = given;  // a copy, which no store can change
  const std::size_t paired = product.rows - product.rows % 2;
  stream_rows<T, Way, 2, Depth, HasFactors>(product, 0, paired);
  stream_rows<T, Way, 1, Depth, HasFactors>(product, paired, product.rows);
}

/// Works out tiles of Rows × Columns registers, which stay in registers along the whole depth.
template <class T, Across Way, std::size_t Rows, std::size_t Columns>
[[gnu::noinline]] TRELLIS_KERNEL void multiply_tiles(const Product<T>& product,
                                                     const Tiles& tiles) {
  using V = Vec<T>;
  constexpr std::size_t width = Way == Across::lanes ? V::size : 1;
  const std::size_t right_column =
      Way == Across::lanes ? product.right.column_stride * width : V::size;

  for (std::size_t column = tiles.first_column; column < tiles.end_column; column += Columns) {
    const std::size_t last_size = product.columns * width - (column + Columns - 1) * V::size;
    const T* const right = product.right.data + (column - tiles.right_origin) * right_column;
    for (std::size_t row = tiles.first_row; row < tiles.end_row; row += Rows) {
      std::array<V, Rows * Columns> sums;
      const auto each = [&](auto act) {
        TRELLIS_UNROLL
        for (std::size_t i = 0; i < Rows; ++i) {
          TRELLIS_UNROLL
          for (std::size_t j = 0; j < Columns; ++j) {
            act(sums[i * Columns + j], i, j);
          }
        }
      };
      std::array<Offsets, Rows> rows;
      std::array<const T*, Rows> lefts;
      TRELLIS_UNROLL
      for (std::size_t i = 0; i < Rows; ++i) {
        rows[i] = row_at(product, row + i, width);
        lefts[i] = product.left.data + rows[i].left;
      }
      if (product.start == nullptr) {
        each([](V& sum, std::size_t, std::size_t) { sum = 0; });
      } else {
        each([&](V& sum, std::size_t i, std::size_t j) {
          sum = V::load(start_of(product, row + i, rows[i], width) + (column + j) * V::size);
        });
      }

      along_depth(product, width, [&](auto left_at, auto right_at) {
        each([&](V& sum, std::size_t i, std::size_t j) {
          sum = fma(load_across<Way>(lefts[i] + left_at),
                    V::load(right + right_at + j * right_column), sum);
        });
      });

      if (product.factors != nullptr) {
        const T* factors = product.factors + column * V::size;
        each([&](V& sum, std::size_t i, std::size_t j) {
          sum *= V::load(factors + rows[i].other + j * V::size);
        });
      }
      T* const result = product.result + column * V::size;
      each([&](V& sum, std::size_t i, std::size_t j) {
        T* const to = result + rows[i].other + j * V::size;
        Way == Across::columns&& j == Columns - 1 ? sum.store_up_to(to, last_size) : sum.store(to);
      });
    }
  }
}

/// A lone run's product with a single column. Squares of the left matrix are transposed in the
/// registers, so that a vector holds the sums of neighbouring rows.
template <class T>
[[gnu::noinline]] TRELLIS_KERNEL void multiply_by_column(const Product<T>& product) {
  using V = Vec<T>;
  constexpr std::size_t most_rows = RowChains<T>::most_rows;
  const RowChains<T> chains(product.depth, product.left.row_stride);
  std::array<V, most_rows / V::size> sums;
  for (std::size_t top = 0; top < product.rows; top += most_rows) {
    const std::size_t rows = std::min(most_rows, product.rows - top);
    for (std::size_t row = 0; row < rows; row += V::size) {
      sums[row / V::size] = product.start == nullptr    ? V(0)
                            : product.start_stride == 0 ? V(*product.start)
                                                        : V::load(product.start + top + row);
    }
    chains(product.left.data + top * product.left.row_stride, rows, sums.data(),
           [&](const V& sum, std::size_t step, const V& left) {
             return fma(left, V(product.right.data[step * product.right.row_stride]), sum);
           });
    for (std::size_t row = 0; row < rows; row += V::size) {
      const V& sum = sums[row / V::size];
      (product.factors == nullptr ? sum : sum * V::load(product.factors + top + row))
          .store_up_to(product.result + top + row, rows - row);
    }
  }
}

/// Covers all rows of some columns with tiles of at most `Rows`, whose heights differ by one at
/// most.
template <class T, Across Way, std::size_t Rows, std::size_t Columns>
void multiply_columns(const Product<T>& product, std::size_t first, std::size_t end,
                      std::size_t right_origin = 0) {
  if (first == end) {
    return;
  }
  static constexpr auto of_height = []<std::size_t... Lower>(std::index_sequence<Lower...>) {
    return std::array{multiply_tiles<T, Way, Lower + 1, Columns>...};
  }(std::make_index_sequence<Rows>{});
  const std::size_t tiles = divide_up(product.rows, Rows);
  std::size_t height = Rows;
  while (tiles * (height - 1) >= product.rows) {
    --height;
  }
  const std::size_t in_higher = (product.rows - tiles * (height - 1)) * height;
  // A tile's rows then stay in the first cache, and the fewer columns come from the second.
  const bool keeps_rows =
      Way == Across::lanes && tiles > 1 && end - first > Columns && has_compact_rows(product);
  for (std::size_t row = 0, next = 0; row < product.rows; row = next) {
    const bool is_higher = row < in_higher;
    const std::size_t own = is_higher ? height : height - 1;
    next = keeps_rows ? row + own : is_higher ? in_higher : product.rows;
    of_height[own - 1](product, {row, next, first, end, right_origin});
  }
}

/// For a pack's lanes, whose weight gradients read rows that lie kilobytes apart.
template <class T>
bool crowds_few_sets(const Product<T>& product) {
  return !has_compact_rows(product) && product.right.column_stride == 1 &&
         product.right.row_stride * sizeof(Vec<T>) % 1024 == 0;
}

/// Where many rows meet a large right matrix, copies a panel of it at a time into the first cache.
/// In place, its long rows would all fall in the same few sets.
template <class T, Across Way, std::size_t Rows, std::size_t Columns>
void multiply_panels(const Product<T>& product, std::size_t first, std::size_t end) {
  using Row = Vec<T, Columns>;
  constexpr std::size_t panel_bytes = 16 << 10;
  constexpr std::size_t width = Way == Across::lanes ? vector_width<T> : 1;
  if (first == end || product.rows < 24 || product.depth_offsets != nullptr ||
      product.factors == product.result || (Way == Across::lanes && !crowds_few_sets(product)) ||
      product.depth * product.columns * width * sizeof(T) <= 2 * panel_bytes) {
    multiply_columns<T, Way, Rows, Columns>(product, first, end);
    return;
  }
  alignas(buffer_alignment) std::array<T, panel_bytes / sizeof(T)> panel;
  const std::size_t slab =
      divide_up(product.depth, divide_up(product.depth, panel.size() / Row::size));
  for (std::size_t done = 0; done < product.depth; done += slab) {
    Product<T> piece = some_steps(product, done, slab, width);
    const T* const right = std::exchange(piece.right, {panel.data(), Row::size / width}).data;
    for (std::size_t column = first; column < end; column += Columns) {
      const T* from = right + column * vector_width<T>;
      for (std::size_t step = 0; step < piece.depth; ++step) {
        Row::load(from + step * product.right.row_stride * width).store(&panel[step * Row::size]);
      }
      multiply_columns<T, Way, Rows, Columns>(piece, column, column + Columns, column);
    }
  }
}

}  // namespace

/// Picks tiles of 8 to 25 registers: enough chains to hide the latency of a multiply-add.
template <class T, Across Way>
void multiply_tiled(const Product<T>& product) {
  if (product.depth <= 3 && product.row_offsets == nullptr && product.depth_offsets == nullptr) {
    constexpr std::array<void (*)(const Product<T>&), 6> kernels{
        multiply_shallow<T, Way, 1, false>, multiply_shallow<T, Way, 1, true>,
        multiply_shallow<T, Way, 2, false>, multiply_shallow<T, Way, 2, true>,
        multiply_shallow<T, Way, 3, false>, multiply_shallow<T, Way, 3, true>};
    return kernels[2 * (product.depth - 1) + (product.factors == nullptr ? 0 : 1)](product);
  }
  if (Way == Across::columns && product.columns == 1 && product.result_row() == 1 &&
      product.start_stride <= 1 && product.rows > 4 && product.row_offsets == nullptr &&
      product.left.column_stride == 1 && product.depth_offsets == nullptr) {
    return multiply_by_column(product);
  }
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
  if constexpr (vector_registers >= 32) {
    // Larger tiles need fewer loads for each multiply-add.
    if (product.rows > 2 && columns >= 4 && columns != 6) {
      const std::size_t fives = columns % 4 <= columns / 5 ? columns % 4 * 5 : 0;
      done = columns - (columns - fives) % 4;
      multiply_panels<T, Way, 5, 5>(product, 0, fives);
      multiply_panels<T, Way, 6, 4>(product, fives, done);
    }
  }
  const std::size_t left = columns - done;
  if (left == 1) {
    multiply_columns<T, Way, 10, 1>(product, done, columns);
    return;
  }
  const std::size_t in_pairs = std::array<std::size_t, 3>{0, 4, 2}[left % 3];
  multiply_panels<T, Way, vector_registers / 4, 3>(product, done, columns - in_pairs);
  multiply_panels<T, Way, vector_registers >= 32 ? 8 : 6, 2>(product, columns - in_pairs, columns);
}
template void multiply_tiled<float, Across::columns>(const Product<float>&);
template void multiply_tiled<float, Across::lanes>(const Product<float>&);
template void multiply_tiled<double, Across::columns>(const Product<double>&);
template void multiply_tiled<double, Across::lanes>(const Product<double>&);

}  // namespace trellis
