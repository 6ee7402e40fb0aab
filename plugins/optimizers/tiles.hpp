#pragma once

#include <trellis/lanes.hpp>

/// A matrix product for an optimizer's own scratch. Unlike a layer's, it may work on part of a
/// matrix and on one group of lanes, and it has a single shape of tile, which is quick to compile:
/// the matrices leave room for the tiles that overhang them.
namespace tiles {

inline constexpr std::size_t height = 4;
inline constexpr std::size_t registers = 2;
/// The elements from one row of a matrix to the next: an odd number of cache lines, so that a
/// column spreads over the whole cache.
template <class T>
constexpr std::size_t stride(std::size_t columns, std::size_t width) {
  const std::size_t line = trellis::divide_up(64, width * sizeof(T));
  const std::size_t overhang = registers * (width == 1 ? trellis::vector_width<T> : 1);
  return (trellis::divide_up(columns + overhang, line) | 1U) * line;
}
/// The elements that a matrix needs in a pack of any width.
constexpr std::size_t room(std::size_t rows, std::size_t columns) {
  return (rows + height) * (columns + (registers + 2) * trellis::padded(1));
}

/// result[i][j] = Σ left[k left_step + i left_row] right[k right_step + j], as one chain over k.
/// Strides count elements.
template <class T>
struct Product {
  std::size_t rows = 0;
  std::size_t columns = 0;
  std::size_t depth = 0;
  const T* left = nullptr;
  std::size_t left_row = 1;
  std::size_t left_step = 0;
  const T* right = nullptr;
  std::size_t right_step = 0;
  T* result = nullptr;
  std::size_t result_row = 0;
  /// Whether the chains go on from what the result holds.
  bool adds = false;
};

template <bool Alone, class T>
[[gnu::noinline]] TRELLIS_KERNEL void multiply(const Product<T>& given, std::size_t width,
                                               std::size_t lane) {
  using V = trellis::Vec<T>;
  const Product<T> product = given;
  const std::size_t next = Alone ? V::size : width;
  for (std::size_t at = lane; at < product.columns * width; at += registers * next) {
    for (std::size_t row = 0; row < product.rows; row += height) {
      std::array<V, height * registers> sums;
      const auto each = [&](auto act) {
        TRELLIS_UNROLL
        for (std::size_t index = 0; index < sums.size(); ++index) {
          act(sums[index], index / registers * width, index % registers * next);
        }
      };
      T* const result = product.result + row * product.result_row * width + at;
      each([&](V& sum, std::size_t i, std::size_t j) {
        sum = product.adds ? V::load(result + i * product.result_row + j) : 0;
      });
      const T* left = product.left + row * product.left_row * width + lane;
      const T* right = product.right + at;
      for (std::size_t step = 0; step < product.depth; ++step) {
        each([&](V& sum, std::size_t i, std::size_t j) {
          const T* factor = left + i * product.left_row;
          sum = fma(Alone ? V(*factor) : V::load(factor), V::load(right + j), sum);
        });
        left += product.left_step * width;
        right += product.right_step * width;
      }
      each([&](V& sum, std::size_t i, std::size_t j) {
        sum.store(result + i * product.result_row + j);
      });
    }
  }
}

template <class T>
void multiply(const Product<T>& product, const trellis::LaneGroup<T>& group) {
  if (group.width() == 1) {
    multiply<true>(product, 1, 0);
  } else {
    multiply<false>(product, group.width(), group.first_lane());
  }
}

/// The product XᵀX of `depth` rows of X, which lie `step` elements apart.
template <class T>
Product<T> gram(const T* x, std::size_t depth, std::size_t columns, std::size_t step, T* result,
                std::size_t result_row) {
  return {.rows = columns,
          .columns = columns,
          .depth = depth,
          .left = x,
          .left_step = step,
          .right = x,
          .right_step = step,
          .result = result,
          .result_row = result_row};
}

/// Copies `rows` × `columns` elements; `from_strides` and `to_strides` are by row and by column.
template <class T>
void copy(const trellis::LaneGroup<T>& group, std::size_t rows, std::size_t columns, const T* from,
          std::array<std::size_t, 2> from_strides, T* to, std::array<std::size_t, 2> to_strides) {
  const std::size_t width = group.width();
  for (std::size_t row = 0; row < rows; ++row) {
    if (from_strides[1] == 1 && to_strides[1] == 1) {
      group.for_each(
          columns, [](auto& target, const auto& source) { target = source; },
          to + row * to_strides[0] * width, from + row * from_strides[0] * width);
      continue;
    }
    for (std::size_t column = 0; column < columns; ++column) {
      group.store(group.load(from + (row * from_strides[0] + column * from_strides[1]) * width),
                  to + (row * to_strides[0] + column * to_strides[1]) * width);
    }
  }
}

}  // namespace tiles
