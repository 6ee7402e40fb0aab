#pragma once

#include "tiles.hpp"

/// Solves (XᵀX + μ I) x = b for many μ, by Cholesky's factorisation, in a pack of any width.
template <class T>
class DampedSystem {
 public:
  using V = trellis::Vec<T>;
  using Group = trellis::LaneGroup<T>;

  /// The elements that it needs, if `accumulate` is given up to `depth` rows.
  static std::size_t room(std::size_t size, std::size_t depth) {
    return tiles::room(2 * size + tiles::height + depth, size + 1);
  }

  DampedSystem(std::size_t size, std::size_t width, const trellis::Host& host)
      : size_(size),
        width_(width),
        stride_(tiles::stride<T>(size + 1, width)),
        panel_(is_large() ? 8 * tiles::height : tiles::height),
        host_(host),
        matrix_((size + tiles::height) * stride_ * width),
        factor_(matrix_.size()) {}

  /// Sets XᵀX from `depth` rows of X, whose elements lie `strides` apart, or adds to it.
  void accumulate(const Group& group, const T* x, std::size_t depth,
                  std::array<std::size_t, 2> strides, bool adds) {
    T* const packed = packed_.reserve(depth * stride_ * width_);
    tiles::copy(group, depth, size_, x, strides, packed, {stride_, 1});
    const auto panels = [&](std::size_t part, std::size_t parts) {
      for (std::size_t row = part * panel_; row < size_; row += parts * panel_) {
        multiply_rows(group, packed, depth, matrix_, row, panel_, adds);
        if (is_large() && parts == 1) {
          host_.poll();
        }
      }
    };
    if (const std::size_t threads = is_large() ? host_.threads() : 1; threads > 1) {
      host_.share(threads, [&](std::size_t part) { panels(part, threads); });
    } else {
      panels(0, 1);
    }
  }

  /// After the last `accumulate`. It is the matrix's last column, so that factorising also
  /// substitutes forwards.
  void set_right_side(const Group& group, const T* b) {
    tiles::copy(group, size_, 1, b, {1, 0}, at(matrix_, 0, size_), {stride_, 0});
  }

  /// Where rounding leaves the matrix singular, `x` is not finite.
  [[gnu::noinline]] TRELLIS_KERNEL void solve(Group group, const V& mu, T* x) {
    for (std::size_t first = 0; first < size_; first += tiles::height) {
      const std::size_t top = first - first % panel_;
      if (first == top) {
        multiply_rows(group, factor_.data(), top, factor_, top, panel_, false);
      } else {
        multiply_rows(group, at(factor_, top, 0), first - top, factor_, first, tiles::height, true);
      }
      TRELLIS_UNROLL
      for (std::size_t within = 0; within < tiles::height; ++within) {
        if (first + within < size_) {
          finish_row(group, mu, first, within);
        }
      }
      if (is_large()) {
        host_.poll();
      }
    }
    for (std::size_t row = size_; row-- > 0;) {
      const V known = group.dot(size_ - row - 1, at(factor_, row, row + 1), x + (row + 1) * width_);
      group.store((group.load(at(factor_, row, size_)) - known) * group.load(at(factor_, row, row)),
                  x + row * width_);
    }
  }

 private:
  /// Others stay in the cache, and are solved in well under a millisecond.
  [[nodiscard]] bool is_large() const { return size_ >= 200; }

  /// Some rows of XᵀX, from the diagonal on.
  void multiply_rows(const Group& group, const T* x, std::size_t depth, trellis::Buffer<T>& result,
                     std::size_t first, std::size_t count, bool adds) {
    auto product = tiles::gram(x + first * width_, depth, size_ + 1 - first, stride_,
                               at(result, first, first), stride_);
    product.rows = std::min(count, size_ - first);
    product.adds = adds;
    tiles::multiply(product, group);
  }

  T* at(trellis::Buffer<T>& matrix, std::size_t row, std::size_t column) const {
    return matrix.data() + (row * stride_ + column) * width_;
  }

  /// The row holds the products of the rows above its tile; those within the tile are still to
  /// come. The diagonal gets the inverse of its element.
  TRELLIS_INLINE void finish_row(const Group& group, const V& mu, std::size_t first,
                                 std::size_t within) {
    const std::size_t row = first + within;
    const std::size_t down = stride_ * width_;
    const T* const given = at(matrix_, row, row);
    const T* const above = at(factor_, first, row);
    T* const result = at(factor_, row, row);
    std::array<V, tiles::height> factors;
    V squares = group.load(result);
    for (std::size_t index = 0; index < within; ++index) {
      factors[index] = group.load(above + index * down);
      squares = fma(factors[index], factors[index], squares);
    }
    const V inverse = 1 / sqrt(group.load(given) + mu - squares);
    group.store(inverse, result);
    const std::size_t end = (size_ + 1 - row) * width_;
    const std::size_t next = width_ == 1 ? V::size : width_;
    for (std::size_t place = width_ + group.first_lane(); place < end; place += next) {
      V sum = V::load(result + place);
      for (std::size_t index = 0; index < within; ++index) {
        sum = fma(factors[index], V::load(above + index * down + place), sum);
      }
      ((V::load(given + place) - sum) * inverse).store(result + place);
    }
  }

  std::size_t size_;
  std::size_t width_;
  std::size_t stride_;
  /// The rows that share one pass over X.
  std::size_t panel_;
  const trellis::Host& host_;
  trellis::Buffer<T> matrix_;
  trellis::Buffer<T> factor_;
  trellis::Buffer<T> packed_;
};
