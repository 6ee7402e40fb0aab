// The ways to work out a product, and the choice among them. All give the same bits.
#include <algorithm>
#include <array>

#include <trellis/buffer.hpp>
#include <trellis/product.hpp>
#include <trellis/simd/transpose.hpp>

#include "kernels/sparse_product.hpp"
#include "kernels/tiled_product.hpp"

namespace trellis {
namespace {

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

/// A lone run's sum of rows that fit in one vector. Its time is the latency of its one chain, and
/// an addition has less than a multiply-add.
template <class T>
[[gnu::noinline]] TRELLIS_KERNEL void add_rows(const Product<T>& product) {
  using V = Vec<T>;
  V sum = product.start == nullptr ? V(0) : V::load(product.start);
  along_depth(product, 1, [&](auto, auto at) { sum += V::load(product.right.data + at); });
  sum.store_up_to(product.result, product.columns);
}

template <class T>
bool is_short_sum(const Product<T>& product) {
  return product.rows == 1 && product.columns <= vector_width<T> && product.is_sum &&
         product.factors == nullptr && product.row_offsets == nullptr;
}

template <class T>
void multiply_directly(const Product<T>& product) {
  multiply_sparse(product) ? void() : multiply_tiled<T, Across::columns>(product);
}

/// rightᵀ leftᵀ, without a result.
template <class T>
Product<T> transposed(const Product<T>& product) {
  return {.rows = product.columns,
          .columns = product.rows,
          .depth = product.depth,
          .left = {product.right.data, 1, product.right.row_stride},
          .right = {product.left.data, product.left.column_stride}};
}

/// Works out the transposed product, a piece at a time, and turns that back.
template <class T>
void multiply_transposed(const Product<T>& product) {
  constexpr std::size_t side = 8 * vector_width<T>;
  alignas(buffer_alignment) std::array<T, (side + 1) * side> turned;
  const auto even_part = [](std::size_t all) {
    return round_up(divide_up(all, divide_up(all, side)), vector_width<T>);
  };
  const std::size_t rows = even_part(product.rows);
  const std::size_t columns = even_part(product.columns);
  for (std::size_t top = 0; top < product.rows; top += rows) {
    const Product<T> band = product.part(top, std::min(rows, product.rows - top), 1);
    for (std::size_t first = 0; first < product.columns; first += columns) {
      const Product<T> piece =
          some_columns(band, first, std::min(columns, product.columns - first), 1);
      Product<T> other = transposed(piece);
      other.result = turned.data();
      other.columns = other.start_stride = round_up(piece.rows, vector_width<T>);
      if (piece.start != nullptr) {
        const auto start_at = [&](std::size_t row) {
          return piece.start + row * piece.start_stride;
        };
        transpose(piece.rows, piece.columns, start_at, turned.data(), other.columns);
        other.start = turned.data();
      }
      multiply_directly(other);
      const auto turned_at = [&](std::size_t row) { return &turned[row * other.columns]; };
      transpose(piece.columns, piece.rows, turned_at, piece.result, piece.result_row());
    }
  }
}

/// A weight gradient has both factors by sample, so its vectors can lie along either. That fills
/// them better where the last columns are few, and may put the one with more zeros on the left.
template <class T>
bool pays_to_transpose(const Product<T>& product) {
  constexpr std::size_t vector = vector_width<T>;
  const std::size_t squares = divide_up(product.rows, vector) * divide_up(product.columns, vector);
  // Cycles for a vector. A large result is turned from and to the outer caches.
  const double each = squares * vector * sizeof(Vec<T>) > 128 << 10 ? 12 : 4;
  const double turning = 200 + squares * vector * each * (product.start == nullptr ? 1 : 2);
  return lone_cycles(transposed(product)) + turning < lone_cycles(product);
}

template <class T>
void multiply_lone(const Product<T>& product) {
  if (is_short_sum(product)) {
    return add_rows(product);
  }
  const bool can_transpose = product.left.row_stride == 1 && product.rows >= vector_width<T> &&
                             product.depth >= 16 && product.row_offsets == nullptr &&
                             product.depth_offsets == nullptr && product.factors == nullptr;
  if (!can_transpose) {
    return multiply_directly(product);
  }
  if (pays_to_transpose(product)) {
    return multiply_transposed(product);
  }
  const std::size_t rest = product.columns % vector_width<T>;
  const Product<T> last = some_columns(product, product.columns - rest, rest, 1);
  if (rest == 0 || rest == product.columns || !pays_to_transpose(last)) {
    return multiply_directly(product);
  }
  multiply_directly(some_columns(product, 0, product.columns - rest, 1));
  multiply_transposed(last);
}

/// A weight gradient over many samples goes a slab of them at a time, which then stays in the
/// cache.
template <class T>
void multiply_lanes(const Product<T>& product) {
  constexpr std::size_t most_steps = 40;
  if (product.depth <= 2 * most_steps || product.rows <= 2 || product.factors != nullptr ||
      has_compact_rows(product)) {
    return multiply_tiled<T, Across::lanes>(product);
  }
  const std::size_t slab = divide_up(product.depth, divide_up(product.depth, most_steps));
  for (std::size_t done = 0; done < product.depth; done += slab) {
    multiply_tiled<T, Across::lanes>(some_steps(product, done, slab, vector_width<T>));
  }
}

template <class T>
void multiply_alone(const Product<T>& product, std::size_t width) {
  switch (width / vector_width<T>) {
    case 0:
      return multiply_lone(product);
    case 1:
      return multiply_lanes(product);
    case 2:
      return multiply_wide<T, 2>(product, width);
    case 4:
      return multiply_wide<T, 4>(product, width);
    default:
      return multiply_wide<T, 8>(product, width);
  }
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
