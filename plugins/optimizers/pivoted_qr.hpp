// A P = Q R by Householder reflections with column pivoting (Businger and Golub 1965).
//
// It is ours for the same reason as the matrix product: the sums of LAPACK and of vectorised Eigen
// depend on the CPU.
#pragma once

#include <cmath>
#include <numeric>

#include <trellis/lanes.hpp>

namespace trellis {

inline double dot_of(std::size_t count, const double* a, const double* b) {
  return LaneGroup<double>(1, 0).dot(count, a, b).numbers()[0];
}

/// to += factor × from.
inline void add_multiple(std::size_t count, double factor, const double* from, double* to) {
  using V = Vec<double>;
  LaneGroup<double>(1, 0).for_each(
      count, [by = V(factor)](V& sum, const V& term) { sum = fma(by, term, sum); }, to, from);
}

/// Each column's numbers lie side by side, followed by zeros up to a whole number of vectors.
struct ColumnMatrix {
  ColumnMatrix(std::size_t height, std::size_t width)
      : rows(height), columns(width), stride(padded(height)), numbers(stride * width) {}

  double* operator[](std::size_t column) { return &numbers[column * stride]; }
  const double* operator[](std::size_t column) const { return &numbers[column * stride]; }

  std::size_t rows;
  std::size_t columns;
  std::size_t stride;
  Buffer<double> numbers;
};

/// Vectors that it is given must lie in a `Buffer`.
class PivotedQr {
 public:
  /// It stops at the first pivot that is at most `tolerance` times the largest.
  PivotedQr(ColumnMatrix matrix, double tolerance, const Host& host)
      : factors_(std::move(matrix)),
        order_(factors_.columns),
        waiting_(factors_.columns),
        normal_(factors_.stride),
        last_normal_(factors_.stride) {
    std::iota(order_.begin(), order_.end(), 0);
    for (std::size_t column = 0; column < factors_.columns; ++column) {
      catch_up(column);
    }
    for (std::size_t step = 0; step < std::min(factors_.rows, factors_.columns); ++step) {
      host.poll();
      const std::size_t pivot =
          std::ranges::max_element(waiting_.begin() + step, waiting_.end(), {}, &Waiting::square) -
          waiting_.begin();
      if (pivot != step) {
        std::swap_ranges(factors_[step], factors_[step] + factors_.rows, factors_[pivot]);
        std::swap(order_[step], order_[pivot]);
        std::swap(waiting_[step], waiting_[pivot]);
      }
      catch_up(step);
      const double length = std::sqrt(waiting_[step].square);
      if (length <= (step == 0 ? 0 : tolerance * std::abs(diagonal_[0]))) {
        break;
      }
      eliminate(step, length);
    }
    for (std::size_t column = rank(); column < factors_.columns; ++column) {
      catch_up(column);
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

  /// The triangle's largest singular value over its least, from below, by power iteration.
  [[nodiscard]] double condition() const {
    const double largest = largest_eigenvalue([&](double* vector) {
      for (std::size_t place = 0; place < rank(); ++place) {
        add_multiple(place, vector[place], factors_[place], vector);
        vector[place] *= diagonal_[place];
      }
      for (std::size_t place = rank(); place-- > 0;) {
        vector[place] = vector[place] * diagonal_[place] + dot_of(place, factors_[place], vector);
      }
    });
    const double inverse_least = largest_eigenvalue([&](double* vector) {
      solve_r_transposed(vector);
      solve_r(vector);
    });
    return std::sqrt(largest * inverse_least);
  }

 private:
  /// Sixteen chains of a sum, at any vector width.
  using Chains = Vec<double, padded(1) / vector_width<double>>;

  /// A column that is no pivot yet. It gets each reflection one step late, in the same pass through
  /// the cache that measures it against the next.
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

  /// Leaves the reflection's normal in the pivot's column, from the diagonal down.
  void eliminate(std::size_t step, double length) {
    double& head = factors_[step][step];
    diagonal_.push_back(head < 0 ? length : -length);
    head -= diagonal_[step];
    std::swap(normal_, last_normal_);
    std::fill_n(normal_.data(), step, 0);
    std::copy_n(&head, factors_.rows - step, &normal_[step]);
    const std::size_t top = step == 0 ? 0 : (step - 1) / Chains::size * Chains::size;
    const double scale = 1 / (diagonal_[step] * head);
    for (std::size_t column = step + 1; column < factors_.columns; ++column) {
      Waiting& waiting = waiting_[column];
      waiting.owed = scale * settle_and_measure(factors_[column], waiting.owed, top);
      const double done = factors_[column][step] + waiting.owed * head;
      waiting.square -= done * done;
      if (waiting.square < 1e-8 * waiting.summed) {  // mostly rounding by now
        catch_up(column);
      }
    }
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
    add_multiple(count, along / (diagonal_[step] * normal[0]), normal, vector + step);
  }

  template <class Apply>
  [[nodiscard]] double largest_eigenvalue(Apply apply) const {
    Buffer<double> vector(rank());
    // Unequal parts, so that no symmetry of the matrix hides its leading direction.
    std::iota(vector.begin(), vector.end(), static_cast<double>(rank()));
    double length = 0;
    for (int left = 10;; --left) {
      length = std::sqrt(dot_of(rank(), vector.data(), vector.data()));
      if (left == 0) {
        return length;
      }
      std::ranges::for_each(vector, [=](double& part) { part /= length; });
      apply(vector.data());
    }
  }

  ColumnMatrix factors_;
  std::vector<std::size_t> order_;
  std::vector<double> diagonal_;
  std::vector<Waiting> waiting_;
  /// Whole columns, zero above their step.
  Buffer<double> normal_;
  Buffer<double> last_normal_;
};

/// Pivots this much below the largest are rounding, of the factorisation or of the data's type.
template <class T>
double rank_tolerance(const ColumnMatrix& matrix) {
  return std::max<double>(
      std::numeric_limits<T>::epsilon(),
      std::numeric_limits<double>::epsilon() * std::max(matrix.rows, matrix.columns));
}

}  // namespace trellis
