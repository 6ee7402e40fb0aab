#pragma once

#include <algorithm>

#include <trellis/lanes.hpp>
#include <trellis/monitor.hpp>

/// The singular values of a tall matrix that comes a row at a time.
///
/// Householder reflections fold the rows into a triangle, and make that bidiagonal; QL steps do the
/// rest (Golub and Van Loan, chapter 8). Through XᵀX, small values would lose half their digits.
class SingularValues {
 public:
  explicit SingularValues(std::size_t columns)
      : columns_(columns), triangle_(columns * columns), block_(columns * block_rows) {}

  void add_row(trellis::ValueSpan row) {
    for (std::size_t column = 0; column < columns_; ++column) {
      block_[column * block_rows + waiting_] = row[column];
    }
    if (++waiting_ == block_rows) {
      fold_block();
    }
  }

  /// In no order. They are NaN if an element was not finite.
  trellis::Values finish() && {
    fold_block();
    // The eigenvalues of the tridiagonal matrix with a zero diagonal and these beside it are ±σ.
    trellis::Values values = eigenvalues(bidiagonal());
    if (std::isfinite(trellis::norm(values))) {
      std::ranges::sort(values, std::greater());
    }
    values.resize(columns_);
    return values;
  }

 private:
  using V = trellis::Vec<double>;
  static constexpr std::size_t block_rows = 128;

  static double dot(std::size_t count, const double* first, const double* second) {
    return trellis::LaneGroup<double>(1, 0).dot(count, first, second).numbers()[0];
  }
  static void subtract(std::size_t count, double factor, const double* vector, double* from) {
    trellis::LaneGroup<double>(1, 0).for_each(
        count, [minus = V(-factor)](V& to, const V& each) { to = fma(minus, each, to); }, from,
        vector);
  }

  /// I - strength v vᵀ, with v = (1, tail), which takes a vector to (length, 0 ...).
  struct Reflection {
    /// Turns the vector's `rest` into the `tail`.
    Reflection(double head, double* rest, std::size_t size)
        : tail(rest), count(size), length(head) {
      if (const double squares = dot(count, tail, tail); squares != 0) {
        length = -std::copysign(std::sqrt(head * head + squares), head);
        strength = (length - head) / length;
        std::for_each_n(rest, count, [factor = 1 / (head - length)](double& x) { x *= factor; });
      }
    }

    void apply(double& head, double* rest) const {
      const double along = strength * (head + dot(count, tail, rest));
      head -= along;
      subtract(count, along, tail, rest);
    }

    const double* tail;
    std::size_t count;
    double length;
    double strength = 0;
  };

  double* at(std::size_t row, std::size_t column) {
    return triangle_.data() + row * columns_ + column;
  }

  TRELLIS_KERNEL void fold_block() {
    const std::size_t rows = std::exchange(waiting_, 0);
    for (std::size_t pivot = 0; pivot < columns_ && rows > 0; ++pivot) {
      const Reflection reflection(*at(pivot, pivot), &block_[pivot * block_rows], rows);
      *at(pivot, pivot) = reflection.length;
      for (std::size_t column = pivot + 1; column < columns_; ++column) {
        reflection.apply(*at(pivot, column), &block_[column * block_rows]);
      }
    }
  }

  /// Its diagonal and the one beside it, interleaved.
  TRELLIS_KERNEL trellis::Values bidiagonal() {
    trellis::Values elements;
    trellis::Buffer<double> column(columns_);
    trellis::Buffer<double> along(columns_);
    for (std::size_t pivot = 0; pivot < columns_; ++pivot) {
      const std::size_t next = pivot + 1;
      const std::size_t rest = columns_ - next;
      const Reflection of_row(*at(pivot, pivot), at(pivot, next), rest);
      elements.push_back(of_row.length);
      for (std::size_t row = next; row < columns_; ++row) {
        of_row.apply(*at(row, pivot), at(row, next));
        column[row - next] = *at(row, pivot);
      }
      if (rest == 0) {
        break;
      }
      const Reflection of_column(column[0], &column[1], rest - 1);
      elements.push_back(of_column.length);
      column[0] = 1;
      std::fill_n(along.data(), rest, 0);
      for (std::size_t row = next; row < columns_; ++row) {
        subtract(rest, -column[row - next], at(row, next), along.data());
      }
      for (std::size_t row = next; row < columns_; ++row) {
        subtract(rest, of_column.strength * column[row - next], along.data(), at(row, next));
      }
    }
    return elements;
  }

  /// Of the symmetric matrix with a zero diagonal and `beside` next to it.
  static trellis::Values eigenvalues(trellis::Values beside) {
    const double negligible = 0x1p-53 * trellis::norm(beside);
    beside.push_back(0);
    trellis::Values diagonal(beside.size(), std::isfinite(negligible) ? 0 : trellis::undefined);
    constexpr int most_steps = 60;
    for (std::size_t first = 0; first < diagonal.size(); ++first) {
      for (int step = 0; step < most_steps && std::abs(beside[first]) > negligible; ++step) {
        std::size_t last = first;
        while (std::abs(beside[last]) > negligible) {
          ++last;
        }
        ql_step(&diagonal[first], &beside[first], last - first);
      }
    }
    return diagonal;
  }

  /// Chases a rotation with Wilkinson's shift from row `last` up to row 0.
  static void ql_step(double* diagonal, double* beside, std::size_t last) {
    const double ratio = (diagonal[1] - diagonal[0]) / (2 * beside[0]);
    double lead = diagonal[last] - diagonal[0] +
                  beside[0] / (ratio + std::copysign(std::sqrt(ratio * ratio + 1), ratio));
    double sine = 1;
    double cosine = 1;
    double moved = 0;
    for (std::size_t row = last; row-- > 0;) {
      const double bulge = sine * beside[row];
      const double kept = cosine * beside[row];
      const double length = beside[row + 1] = std::sqrt(bulge * bulge + lead * lead);
      sine = length == 0 ? 0 : bulge / length;
      cosine = length == 0 ? 1 : lead / length;
      const double lower = diagonal[row + 1] - moved;
      const double mixed = (diagonal[row] - lower) * sine + 2 * cosine * kept;
      moved = sine * mixed;
      diagonal[row + 1] = lower + moved;
      lead = cosine * mixed - kept;
    }
    diagonal[0] -= moved;
    beside[0] = lead;
    beside[last] = 0;
  }

  std::size_t columns_;
  /// [row][column]
  trellis::Buffer<double> triangle_;
  /// [column][row], of the `waiting_` rows.
  trellis::Buffer<double> block_;
  std::size_t waiting_ = 0;
};
