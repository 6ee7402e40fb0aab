#include <algorithm>
#include <array>
#include <utility>

#include <trellis/buffer.hpp>
#include <trellis/product.hpp>
#include <trellis/simd/across.hpp>
#include <trellis/simd/transpose.hpp>

#include "kernels/sparse_product.hpp"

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
[[gnu::noinline]] TRELLIS_KERNEL void multiply_shallow(const Product<T> product) {
  const std::size_t paired = product.rows - product.rows % 2;
  stream_rows<T, Way, 2, Depth, HasFactors>(product, 0, paired);
  stream_rows<T, Way, 1, Depth, HasFactors>(product, paired, product.rows);
}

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
[[gnu::noinline]] TRELLIS_KERNEL void multiply_by_column(const Product<T> product) {
  using V = Vec<T>;
  for (std::size_t top = 0; top < product.rows; top += V::size) {
    detail::RowStarts<T> lefts;
    TRELLIS_UNROLL
    for (std::size_t index = 0; index < V::size; ++index) {
      lefts[index] =
          product.left.data + std::min(top + index, product.rows - 1) * product.left.row_stride;
    }
    V sums = product.start == nullptr    ? V(0)
             : product.start_stride == 0 ? V(*product.start)
                                         : V::load(product.start + top);
    const T* right = product.right.data;
    const auto add = [&](std::size_t /*step*/, const V& left) {
      sums = fma(left, V(*right), sums);
      right += product.right.row_stride;
    };
    std::size_t done = 0;
    for (; done + V::size <= product.depth; done += V::size) {
      detail::turn_square(lefts, done, add);
    }
    if (done < product.depth) {
      detail::turn_square(lefts, done, [&](std::size_t step, const V& left) {
        step < product.depth ? add(step, left) : void();
      });
    }
    if (product.factors != nullptr) {
      sums *= V::load(product.factors + top);
    }
    sums.store_up_to(product.result + top, product.rows - top);
  }
}

/// Covers all rows of some columns with tiles of `Rows`, and what is left with one lower tile.
template <class T, Across Way, std::size_t Rows, std::size_t Columns>
void multiply_columns(const Product<T>& product, std::size_t first, std::size_t end,
                      std::size_t right_origin = 0) {
  if (first == end) {
    return;
  }
  const std::size_t whole = product.rows - product.rows % Rows;
  if (whole > 0) {
    multiply_tiles<T, Way, Rows, Columns>(product, {0, whole, first, end, right_origin});
  }
  [&]<std::size_t... Lower>(std::index_sequence<Lower...>) {
    ((product.rows - whole == Lower + 1
          ? multiply_tiles<T, Way, Lower + 1, Columns>(
                product, {whole, product.rows, first, end, right_origin})
          : void()),
     ...);
  }(std::make_index_sequence<Rows - 1>{});
}

/// Where many rows meet a large right matrix, copies a panel of it at a time into the first cache.
/// In place, its long rows would all fall in the same few sets.
template <class T, Across Way, std::size_t Rows, std::size_t Columns>
void multiply_panels(const Product<T>& product, std::size_t first, std::size_t end) {
  using Row = Vec<T, Columns>;
  constexpr std::size_t panel_bytes = 16 << 10;
  if (Way == Across::lanes || product.rows < 24 || product.depth_offsets != nullptr ||
      product.factors == product.result ||
      product.depth * product.columns * sizeof(T) <= 2 * panel_bytes) {
    multiply_columns<T, Way, Rows, Columns>(product, first, end);
    return;
  }
  alignas(buffer_alignment) std::array<T, panel_bytes / sizeof(T)> panel;
  const std::size_t slab =
      divide_up(product.depth, divide_up(product.depth, panel.size() / Row::size));
  for (std::size_t done = 0; done < product.depth; done += slab) {
    Product<T> piece = product;
    piece.depth = std::min(slab, product.depth - done);
    piece.left.data += done * product.left.column_stride;
    piece.right = {panel.data(), Row::size};
    piece.start = done == 0 ? product.start : product.result;
    piece.start_stride = done == 0 ? product.start_stride : product.result_row();
    piece.factors = done + piece.depth == product.depth ? product.factors : nullptr;
    for (std::size_t column = first; column < end; column += Columns) {
      const T* from =
          product.right.data + done * product.right.row_stride + column * vector_width<T>;
      for (std::size_t step = 0; step < piece.depth; ++step) {
        Row::load(from + step * product.right.row_stride).store(&panel[step * Row::size]);
      }
      multiply_columns<T, Way, Rows, Columns>(piece, column, column + Columns, column);
    }
  }
}

/// Picks tiles of 8 to 12 registers: enough chains to hide the latency of a multiply-add.
template <class T, Across Way>
void multiply_tiled(const Product<T>& product) {
  if (product.depth <= 3 && product.row_offsets == nullptr && product.depth_offsets == nullptr) {
    constexpr std::array<void (*)(Product<T>), 6> kernels{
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
    multiply_columns<T, Way, 8, 1>(product, done, columns);
    return;
  }
  const std::size_t in_pairs = std::array<std::size_t, 3>{0, 4, 2}[left % 3];
  multiply_panels<T, Way, 4, 3>(product, done, columns - in_pairs);
  multiply_panels<T, Way, 6, 2>(product, columns - in_pairs, columns);
}

/// For the wide packs of tiny networks, whose lanes alone fill the registers.
template <class T, std::size_t Registers>
TRELLIS_KERNEL void multiply_wide(const Product<T>& given, std::size_t width) {
  using V = Vec<T, Registers>;
  const Product<T> product = given;
  for (std::size_t lane = 0; lane < width; lane += V::size) {
    for (std::size_t row = 0; row < product.rows; ++row) {
      const Offsets at = row_at(product, row, width);
      const T* left = product.left.data + at.left + lane;
      for (std::size_t column = 0; column < product.columns; ++column) {
        const std::ptrdiff_t place = at.other + column * width + lane;
        V sum = product.start == nullptr
                    ? V(0)
                    : V::load(start_of(product, row, at, width) + column * width + lane);
        const T* right = product.right.data + column * product.right.column_stride * width + lane;
        along_depth(product, width, [&](auto left_at, auto right_at) {
          sum = fma(V::load(left + left_at), V::load(right + right_at), sum);
        });
        if (product.factors != nullptr) {
          sum *= V::load(product.factors + place);
        }
        sum.store(product.result + place);
      }
    }
  }
}

template <class T>
void multiply_alone(const Product<T>& product, std::size_t width) {
  switch (width / vector_width<T>) {
    case 0:
      return multiply_sparse(product) ? void() : multiply_tiled<T, Across::columns>(product);
    case 1:
      return multiply_tiled<T, Across::lanes>(product);
    case 2:
      return multiply_wide<T, 2>(product, width);
    case 4:
      return multiply_wide<T, 4>(product, width);
    default:
      return multiply_wide<T, 8>(product, width);
  }
}

/// The same product for `count` columns from `first` on.
template <class T>
Product<T> some_columns(Product<T> product, std::size_t first, std::size_t count,
                        std::size_t width) {
  product.result_stride = product.result_row();
  product.columns = count;
  product.right.data += first * product.right.column_stride * width;
  product.result += first * width;
  product.start += product.start == nullptr ? 0 : first * width;
  product.factors += product.factors == nullptr ? 0 : first * width;
  return product;
}

/// It cuts the larger matrix, since every thread has to read all of the other.
template <class T>
[[gnu::noinline]] void multiply_shared(const Product<T>& product, std::size_t width,
                                       const Host& host) {
  const bool cuts_rows = product.rows >= product.columns;
  const std::size_t length = cuts_rows ? product.rows : product.columns;
  // Multiples of the usual tiles.
  const std::size_t step = cuts_rows || width > 1 ? 12 : 4 * vector_width<T>;
  const std::size_t each = round_up(divide_up(length, host.threads()), step);
  host.share(divide_up(length, each), [&](std::size_t part) {
    const std::size_t first = part * each;
    const std::size_t count = std::min(each, length - first);
    multiply_alone(
        cuts_rows ? product.part(first, count, width) : some_columns(product, first, count, width),
        width);
  });
}

}  // namespace

template <class T>
void multiply(const Product<T>& product, std::size_t width, const Host* host) {
  // A product of fewer multiply-adds is over before another core could join in.
  const bool is_large = product.rows * product.columns * product.depth * width >= 1U << 19U;
  is_large&& host != nullptr && host->threads() > 1 ? multiply_shared(product, width, *host)
                                                    : multiply_alone(product, width);
}
template void multiply(const Product<float>&, std::size_t, const Host*);
template void multiply(const Product<double>&, std::size_t, const Host*);

}  // namespace trellis
