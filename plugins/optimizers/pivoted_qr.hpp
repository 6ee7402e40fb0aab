// A P = Q R by Householder reflections with column pivoting (Businger and Golub 1965).
//
// Pivots are sought in a window of the longest columns, for as long as they are not much shorter
// than the others could be. Those then get all the window's reflections at once, by matrix
// products.
//
// It is ours for the same reason as the matrix product: the sums of LAPACK and of vectorised Eigen
// depend on the CPU.
#pragma once

#include <cmath>
#include <numeric>

#include "block_reflection.hpp"

namespace trellis {

/// Vectors that it is given must lie in a `Buffer`.
class PivotedQr {
 public:
  /// It stops once no column has more than `tolerance` times the first pivot's length left.
  PivotedQr(ColumnMatrix matrix, double tolerance, const Host& host)
      : factors_(std::move(matrix)),
        order_(factors_.columns),
        waiting_(factors_.columns),
        normal_(factors_.stride),
        last_normal_(factors_.stride) {
    std::iota(order_.begin(), order_.end(), 0);
    double longest = 0;
    for (std::size_t column = 0; column < factors_.columns; ++column) {
      catch_up(column);
      longest = std::max(longest, waiting_[column].square);
    }
    for (std::size_t first = 0; first < std::min(factors_.rows, factors_.columns); first = rank()) {
      const double least = std::max(tolerance * tolerance * longest, open_window());
      while (rank() < std::min(factors_.rows, window_end_) && eliminate_above(least)) {
        host.poll();
      }
      if (rank() == first) {
        break;
      }
      close_window(first, host);
    }
  }

  [[nodiscard]] std::size_t rank() const { return diagonal_.size(); }
  /// The matrix's column that stands at each place.
  [[nodiscard]] const std::vector<std::size_t>& order() const { return order_; }
  [[nodiscard]] double r(std::size_t row, std::size_t place) const {
    return row < place ? factors_[place][row] : row == place ? diagonal_[row] : 0;
  }

  void apply_q(double* vector) const {
    for (std::size_t step = rank(); step-- > 0;) {
      reflect(step, vector);
    }
  }
  /// The later reflections would leave a unit vector as it is.
  [[nodiscard]] Buffer<double> column_of_q(std::size_t index) const {
    Buffer<double> column(factors_.rows);
    column[index] = 1;
    for (std::size_t step = index + 1; step-- > 0;) {
      reflect(step, column.data());
    }
    return column;
  }
  void apply_q_transposed(double* vector) const {
    for (std::size_t step = 0; step < rank(); ++step) {
      reflect(step, vector);
    }
  }

  /// These use R's leading triangle, of the size of the rank.
  void solve_r(double* vector) const {
    for (std::size_t place = rank(); place-- > 0;) {
      vector[place] /= diagonal_[place];
      add_multiple(place, -vector[place], factors_[place], vector);
    }
  }
  void solve_r_transposed(double* vector) const {
    for (std::size_t place = 0; place < rank(); ++place) {
      vector[place] = (vector[place] - dot_of(place, factors_[place], vector)) / diagonal_[place];
    }
  }

  /// The triangle's largest singular value over its least, from below.
  [[nodiscard]] double condition() const {
    const double largest = largest_singular_value(rank(), [&](double* vector) {
      Buffer<double> image(rank());
      for (std::size_t place = 0; place < rank(); ++place) {
        const double along =
            dot_of(place, factors_[place], vector) + vector[place] * diagonal_[place];
        add_multiple(place, along, factors_[place], image.data());
        image[place] = along * diagonal_[place];
      }
      std::ranges::copy(image, vector);
    });
    const double inverse_least = largest_singular_value(rank(), [&](double* vector) {
      solve_r_transposed(vector);
      solve_r(vector);
    });
    return largest * inverse_least;
  }

 private:
  /// Sixteen chains of a sum, at any vector width.
  using Chains = Vec<double, padded(1) / vector_width<double>>;

  /// A column that is no pivot yet. In the window it gets each reflection one step late, in the
  /// same pass through the cache that measures it against the next.
  struct Waiting {
    /// The multiple of the latest normal that it still lacks.
    double owed = 0;
    /// Its squared length below the rows that are done, and what that was when last summed.
    double square = 0;
    double summed = 0;
  };

  void catch_up(std::size_t column) {
    double* rest = factors_[column] + rank();
    const std::size_t count = factors_.rows - rank();
    if (const double owed = waiting_[column].owed; owed != 0) {
      add_multiple(count + 1, owed, &normal_[rank() - 1], rest - 1);
    }
    const double square = dot_of(count, rest, rest);
    waiting_[column] = {0, square, square};
  }

  /// Brings the longest column before `end` to `place`.
  void bring_longest(std::size_t place, std::size_t end) {
    const std::size_t longest =
        std::ranges::max_element(&waiting_[place], waiting_.data() + end, {}, &Waiting::square) -
        waiting_.data();
    if (longest != place) {
      std::swap_ranges(factors_[place], factors_[place] + factors_.rows, factors_[longest]);
      std::swap(order_[place], order_[longest]);
      std::swap(waiting_[place], waiting_[longest]);
    }
  }

  /// Returns the squared length that its pivots must exceed: that of a quarter of the next column.
  double open_window() {
    window_end_ = rank() + band;
    if (window_end_ + band >= factors_.columns) {
      window_end_ = factors_.columns;  // too few would be left to pay for a block
      return 0;
    }
    for (std::size_t place = rank(); place <= window_end_; ++place) {
      bring_longest(place, factors_.columns);
    }
    return waiting_[window_end_].square / 16;
  }

  /// Gives every column the reflections from `first` on that it lacks.
  void close_window(std::size_t first, const Host& host) {
    for (std::size_t column = rank(); column < window_end_; ++column) {
      catch_up(column);
    }
    if (window_end_ == factors_.columns) {
      return;
    }
    const std::size_t top = first / Chains::size * Chains::size;
    ColumnMatrix normals(factors_.rows - top, rank() - first);
    std::vector<double> scales;
    for (std::size_t step = first; step < rank(); ++step) {
      std::copy_n(factors_[step] + step, factors_.rows - step, normals[step - first] + step - top);
      scales.push_back(scale(step));
    }
    const BlockReflection block(std::move(normals), scales);
    for_each_band(factors_, window_end_, host, [&](std::size_t begin, std::size_t end) {
      block.apply(factors_[begin] + top, factors_.stride, end - begin);
      for (std::size_t column = begin; column < end; ++column) {
        const double* done = factors_[column] + first;
        shorten(column, dot_of(rank() - first, done, done));
      }
    });
  }

  /// Takes the window's longest column as the next pivot, if its squared length is above `least`.
  /// The reflection's normal is left in that column, from the diagonal down.
  bool eliminate_above(double least) {
    const std::size_t step = rank();
    bring_longest(step, window_end_);
    catch_up(step);
    if (waiting_[step].square <= least && std::isfinite(least)) {
      return false;
    }
    double& head = factors_[step][step];
    diagonal_.push_back(std::sqrt(waiting_[step].square) * (head < 0 ? 1 : -1));
    head -= diagonal_[step];
    std::swap(normal_, last_normal_);
    std::fill_n(normal_.data(), step, 0);
    std::copy_n(&head, factors_.rows - step, &normal_[step]);
    const std::size_t top = step == 0 ? 0 : (step - 1) / Chains::size * Chains::size;
    const double factor = scale(step);
    for (std::size_t column = step + 1; column < window_end_; ++column) {
      double& owed = waiting_[column].owed;
      owed = factor * settle_and_measure(factors_[column], owed, top);
      const double done = factors_[column][step] + owed * head;
      shorten(column, done * done);
    }
    return true;
  }

  void shorten(std::size_t column, double square) {
    Waiting& waiting = waiting_[column];
    waiting.square -= square;
    if (waiting.square < 1e-8 * waiting.summed) {  // mostly rounding by now
      catch_up(column);
    }
  }

  /// The reflection of `step` is I + scale v vᵀ.
  [[nodiscard]] double scale(std::size_t step) const {
    return 1 / (diagonal_[step] * factors_[step][step]);
  }

  /// Adds what the column owes of the last normal, and returns its product with the new one.
  // NOLINTNEXTLINE(performance-unnecessary-value-param): a copy can stay in registers
  TRELLIS_KERNEL double settle_and_measure(double* column, Chains owed, std::size_t top) const {
    const double* last_normal = last_normal_.data();
    const double* normal = normal_.data();
    Chains sums = 0;
    for (std::size_t row = top, end = factors_.stride; row < end; row += Chains::size) {
      const Chains values = fma(owed, Chains::load(last_normal + row), Chains::load(column + row));
      values.store(column + row);
      sums = fma(values, Chains::load(normal + row), sums);
    }
    const auto chains = sums.numbers();
    return LaneGroup<double>(1, 0).sum(chains.size(), chains.data()).numbers()[0];
  }

  TRELLIS_KERNEL void reflect(std::size_t step, double* vector) const {
    const double* normal = factors_[step] + step;
    const std::size_t count = factors_.rows - step;
    const double along = dot_of(count, normal, vector + step);
    add_multiple(count, along * scale(step), normal, vector + step);
  }

  ColumnMatrix factors_;
  std::vector<std::size_t> order_;
  std::vector<double> diagonal_;
  std::vector<Waiting> waiting_;
  std::size_t window_end_ = 0;
  /// Whole columns, zero above their step.
  Buffer<double> normal_;
  Buffer<double> last_normal_;
};

}  // namespace trellis
