#pragma once

#include <algorithm>

#include <trellis/lanes.hpp>
#include <trellis/monitor.hpp>

/// A bidiagonal matrix with the singular values of a tall one, which comes a row at a time.
///
/// Householder reflections fold the rows into a triangle, and make that bidiagonal
/// (Golub and Van Loan, chapter 8). Through XᵀX, small values would lose half their digits.
class Bidiagonalisation {
 public:
  explicit Bidiagonalisation(std::size_t columns)
      : columns_(columns),
        stride_((trellis::divide_up(columns, line) | 1U) * line),
        triangle_(stride_ * (stride_ + line)),
        block_(stride_ * block_rows),
        tails_(columns * block_rows) {}

  void add_row(trellis::ValueSpan row) {
    std::size_t first = 0;
    for (; first + V::size <= columns_; first += V::size) {
      V::load(&row[first]).store(panel(first) + waiting_ * V::size);
    }
    std::copy_n(row.data() + first, columns_ - first, panel(first) + waiting_ * V::size);
    if (++waiting_ == block_rows) {
      fold_block();
    }
  }

  /// The diagonal of the bidiagonal matrix and the one beside it, interleaved.
  trellis::Values finish() && {
    fold_block();
    return bidiagonal();
  }

 private:
  using V = trellis::Vec<double>;
  static constexpr std::size_t block_rows = 128;
  /// The numbers in a cache line.
  static constexpr std::size_t line = 8;

  /// I - strength v vᵀ, with v = (1, tail), which takes a vector to (length, 0 ...).
  struct Reflection {
    /// Turns the vector's `rest` into the `tail`.
    Reflection(double head, double* rest, std::size_t size)
        : tail(rest), count(size), length(head) {
      const double squares = trellis::LaneGroup<double>(1, 0).dot(count, tail, tail).numbers()[0];
      if (squares != 0) {
        length = -std::copysign(std::sqrt(head * head + squares), head);
        strength = (length - head) / length;
        std::for_each_n(rest, count, [factor = 1 / (head - length)](double& x) { x *= factor; });
      }
    }

    /// Reflects as many vectors as a `V` has lanes. Their elements after the `heads` lie `stride`
    /// apart. The sum has the order of every other, so no bit depends on the size of a `V`.
    void apply(double* heads, double* rest, std::size_t stride) const {
      const double* const factors = tail;
      const std::size_t size = count;
      std::array<V, 16> sums{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0};
      const double* next = rest;
      for (std::size_t first = 0; first < size; first += sums.size()) {
        TRELLIS_UNROLL
        for (std::size_t chain = 0; chain < sums.size(); ++chain, next += stride) {
          if (first + chain == size) {
            break;
          }
          sums[chain] += V(factors[first + chain]) * V::load(next);
        }
      }
      const auto four = [&](std::size_t at) {
        return (sums[at] + sums[at + 1]) + (sums[at + 2] + sums[at + 3]);
      };
      const V along = V(strength) * (V::load(heads) + ((four(0) + four(4)) + (four(8) + four(12))));
      (V::load(heads) - along).store(heads);
      TRELLIS_UNROLL
      for (std::size_t index = 0; index < size; ++index) {
        fma(-along, V(factors[index]), V::load(rest + index * stride)).store(rest + index * stride);
      }
    }

    const double* tail;
    std::size_t count;
    double length;
    double strength = 0;
  };

  double* at(std::size_t row, std::size_t column) {
    return triangle_.data() + row * stride_ + column;
  }
  double* panel(std::size_t first_column) { return block_.data() + first_column * block_rows; }

  static double* gather(const double* from, std::size_t stride, std::size_t count, double* to) {
    for (std::size_t index = 0; index < count; ++index) {
      to[index] = from[index * stride];
    }
    return to;
  }

  /// A panel gets all its reflections while it is in the cache. Its columns that are done take
  /// part, to no purpose.
  TRELLIS_KERNEL void fold_block() {
    const std::size_t rows = std::exchange(waiting_, 0);
    std::vector<Reflection> reflections;
    reflections.reserve(columns_);
    for (std::size_t first = 0; first < columns_ && rows > 0; first += V::size) {
      for (std::size_t pivot = 0; pivot < std::min(first + V::size, columns_); ++pivot) {
        if (pivot >= first) {
          double* const column =
              gather(panel(first) + pivot - first, V::size, rows, &tails_[pivot * block_rows]);
          reflections.emplace_back(*at(pivot, pivot), column, rows);
        }
        reflections[pivot].apply(at(pivot, first), panel(first), V::size);
      }
      for (std::size_t pivot = first; pivot < reflections.size(); ++pivot) {
        *std::fill_n(at(pivot, first), pivot - first, 0.0) = reflections[pivot].length;
      }
    }
  }

  /// It works on the transpose, so that a `V`
  /// again spans columns.
  TRELLIS_KERNEL trellis::Values bidiagonal() {
    for (std::size_t row = 0; row < columns_; ++row) {
      for (std::size_t column = row + 1; column < columns_; ++column) {
        std::swap(*at(row, column), *at(column, row));
      }
    }
    trellis::Values elements;
    elements.reserve(2 * columns_);
    for (std::size_t pivot = 0; pivot < columns_; ++pivot) {
      const std::size_t next = pivot + 1;
      const std::size_t rest = columns_ - next;
      const Reflection of_column(*at(pivot, pivot),
                                 gather(at(next, pivot), stride_, rest, tails_.data()), rest);
      elements.push_back(of_column.length);
      if (rest == 0) {
        break;
      }
      for (std::size_t first = next - next % V::size; first < columns_; first += V::size) {
        of_column.apply(at(pivot, first), at(next, first), stride_);
      }
      const Reflection of_row(*at(pivot, next), at(pivot, next + 1), rest - 1);
      elements.push_back(of_row.length);
      *at(pivot, next) = 1;
      for (std::size_t top = next; top < columns_; top += line) {
        reflect_rows(top, at(pivot, 0), next, of_row.strength);
      }
    }
    return elements;
  }

  /// Reflects a `line` of rows along the `normal`, from the column `first` on.
  void reflect_rows(std::size_t top, const double* normal, std::size_t first, double strength) {
    double* const rows = at(top, 0);
    const std::size_t stride = stride_;
    const std::size_t end = columns_;
    std::array<double, line> along{};
    for (std::size_t column = first; column < end; ++column) {
      TRELLIS_UNROLL
      for (std::size_t row = 0; row < line; ++row) {
        along[row] = std::fma(normal[column], rows[row * stride + column], along[row]);
      }
    }
    for (std::size_t column = first - first % V::size; column < end; column += V::size) {
      const V factors = -(V(strength) * V::load(normal + column));
      TRELLIS_UNROLL
      for (std::size_t row = 0; row < line; ++row) {
        double* const place = rows + row * stride + column;
        fma(factors, V(along[row]), V::load(place)).store(place);
      }
    }
  }

  std::size_t columns_;
  /// An odd number of cache lines, so that a column spreads over the whole cache.
  std::size_t stride_;
  /// [row][column], with a `line` of spare rows.
  trellis::Buffer<double> triangle_;
  /// The `waiting_` rows, in panels as wide as a `V`: [panel][row][column].
  trellis::Buffer<double> block_;
  /// Of the block's reflections.
  trellis::Buffer<double> tails_;
  std::size_t waiting_ = 0;
};
