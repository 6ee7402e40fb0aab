// The symmetric eigenproblem (Golub and Van Loan, section 8.3): reflections make the matrix
// tridiagonal, and implicit QR steps with Wilkinson's shift make it diagonal. How many steps that
// takes differs from run to run, so each is solved alone, with vectors along its rows.
#include <cmath>
#include <limits>
#include <numeric>

#include <trellis/product.hpp>

#include "kernels/matrices.hpp"

namespace trellis {
namespace {

class SymmetricEigensolver {
 public:
  using V = Vec<double>;

  explicit SymmetricEigensolver(std::size_t size)
      : size_(size),
        stride_(round_up(size, 8) | 8U),  // an odd number of cache lines
        matrix_(size * stride_),
        vectors_(size * stride_),
        work_(size),
        diagonal_(size),
        beside_(size) {}

  /// Of the matrix, which the caller writes before each `solve`.
  double* row(std::size_t index) { return matrix_.data() + index * stride_; }

  /// The matrix's elements are at most 1. Returns whether it has converged.
  TRELLIS_KERNEL bool solve() {
    make_tridiagonal();
    gather_reflections();
    return make_diagonal();
  }
  [[nodiscard]] double value(std::size_t index) const { return diagonal_[index]; }
  double* vector(std::size_t index) { return vectors_.data() + index * stride_; }

 private:
  static constexpr double epsilon = std::numeric_limits<double>::epsilon();
  /// Beside a largest element of 1 this is nothing, yet its square is a normal number.
  static constexpr double negligible = 1e-100;

  /// work ← vᵀ B, for a square block B of `count` rows.
  void times_block(const double* normal, const double* block, std::size_t count) {
    multiply<double>({1, count, count, {normal, 0, 1}, {block, stride_, 1}, work_.data()}, 1);
  }

  /// Leaves in each row, right of the diagonal, the v of the reflection I - v vᵀ that cleared it.
  void make_tridiagonal() {
    for (std::size_t index = 0; index < size_; ++index) {
      diagonal_[index] = row(index)[index];
      double* const normal = row(index) + index + 1;
      const std::size_t count = size_ - index - 1;
      const double squares = count == 0 ? 0 : alone_.dot(count, normal, normal).numbers()[0];
      const double norm = std::sqrt(squares);
      if (norm < negligible) {
        beside_[index] = 0;
        std::fill_n(normal, count, 0);
        continue;
      }
      const double factor = 1 / std::sqrt(squares + norm * std::abs(normal[0]));
      beside_[index] = normal[0] < 0 ? norm : -norm;
      normal[0] -= beside_[index];
      alone_.for_each(
          count, [=](V& element) { element *= factor; }, normal);

      // B ← B - v wᵀ - w vᵀ, with w = B v - (vᵀ B v / 2) v.
      const double* const fixed = normal;
      double* const block = normal + stride_;
      times_block(normal, block, count);
      const V half = 0.5 * alone_.dot(count, normal, work_.data());
      alone_.for_each(
          count, [&](V& w, const V& v) { w = fma(-half, v, w); }, work_.data(), fixed);
      for (std::size_t next = 0; next < count; ++next) {
        const V own_v = normal[next];
        const V own_w = work_[next];
        alone_.for_each(
            count, [&](V& element, const V& v, const V& w) { element -= own_v * w + own_w * v; },
            block + next * stride_, fixed, std::as_const(work_).data());
      }
    }
  }

  /// The rows of `vectors_` become the basis in which the matrix is tridiagonal.
  void gather_reflections() {
    std::fill_n(vectors_.data(), size_ * stride_, 0);
    for (std::size_t index = size_; index-- > 0;) {
      vector(index)[index] = 1;
      const double* const normal = row(index) + index + 1;
      const std::size_t count = size_ - index - 1;
      for (std::size_t next = index + 1; next < size_ && beside_[index] != 0; ++next) {
        double* const part = vector(next) + index + 1;
        const V share = -alone_.dot(count, part, normal);
        alone_.for_each(
            count, [&](V& element, const V& v) { element = fma(share, v, element); }, part, normal);
      }
    }
  }

  /// Whether the element between `index` and the next is lost in the rounding of the largest.
  [[nodiscard]] bool is_split(std::size_t index) const {
    return std::abs(beside_[index]) <= epsilon / 2;
  }

  bool make_diagonal() {
    constexpr std::size_t most_steps_each = 30;
    std::size_t steps_left = most_steps_each * size_;
    for (std::size_t last = size_ - 1; last > 0;) {
      if (is_split(last - 1)) {
        --last;
        continue;
      }
      std::size_t first = last - 1;
      while (first > 0 && !is_split(first - 1)) {
        --first;
      }
      if (steps_left-- == 0) {
        return false;
      }
      chase_bulge(first, last);
    }
    return true;
  }

  void chase_bulge(std::size_t first, std::size_t last) {
    const double gap = (diagonal_[last - 1] - diagonal_[last]) / 2;
    const double squared = beside_[last - 1] * beside_[last - 1];
    const double shift =
        diagonal_[last] - squared / (gap + std::copysign(std::sqrt(gap * gap + squared), gap));
    double kept = diagonal_[first] - shift;
    double bulge = beside_[first];
    for (std::size_t index = first; index < last; ++index) {
      const double length = std::sqrt(kept * kept + bulge * bulge);
      const double c = length < negligible ? 1 : kept / length;
      const double s = length < negligible ? 0 : bulge / length;
      if (index > first) {
        beside_[index - 1] = length;
      }
      const double mixed = s * (diagonal_[index + 1] - diagonal_[index]) + 2 * c * beside_[index];
      diagonal_[index] += s * mixed;
      diagonal_[index + 1] -= s * mixed;
      kept = beside_[index] = c * mixed - beside_[index];
      if (index + 1 < last) {
        bulge = s * beside_[index + 1];
        beside_[index + 1] *= c;
      }
      alone_.for_each(
          stride_,
          [=](V& upper, V& lower) {
            const V turned = fma(V(c), upper, s * lower);
            lower = fma(V(c), lower, -s * upper);
            upper = turned;
          },
          vector(index), vector(index + 1));
    }
  }

  LaneGroup<double> alone_{1, 0};
  std::size_t size_;
  std::size_t stride_;
  Buffer<double> matrix_;
  Buffer<double> vectors_;
  Buffer<double> work_;
  std::vector<double> diagonal_;
  /// The elements next to the diagonal.
  std::vector<double> beside_;
};

/// Gives the solver a lane's matrix over its largest element, and returns that; NaN if an element
/// is not finite.
template <class T>
double load_lane(const LaneMatrix<T>& symmetric, std::size_t lane, SymmetricEigensolver& solver) {
  const std::size_t size = symmetric.rows();
  double largest = 0;
  for (std::size_t row = 0; row < size; ++row) {
    for (std::size_t column = 0; column <= row; ++column) {
      const double element = solver.row(row)[column] = element_at(symmetric, row, column)[lane];
      if (!std::isfinite(element)) {
        return std::numeric_limits<double>::quiet_NaN();
      }
      largest = std::max(largest, std::abs(element));
    }
  }
  for (std::size_t row = 0; row < size; ++row) {
    for (std::size_t column = 0; column <= row; ++column) {
      solver.row(column)[row] = solver.row(row)[column] /= largest > 0 ? largest : 1;
    }
  }
  return largest;
}

}  // namespace

template <class T>
Eigenpairs<T> eigh(const LaneMatrix<T>& symmetric) {
  const std::size_t size = symmetric.rows();
  if (symmetric.columns() != size) {
    throw std::logic_error("eigh takes a square matrix");
  }
  const LaneMatrix<T> values = temporary_matrix(symmetric, 1, size);
  const LaneMatrix<T> vectors = temporary_matrix(symmetric, size, size);
  SymmetricEigensolver solver(size);
  std::vector<std::size_t> order(size);
  const std::size_t width = symmetric.lanes().width();
  constexpr T unsolved = std::numeric_limits<T>::quiet_NaN();
  for (std::size_t lane = 0; lane < width; ++lane) {
    const double scale = load_lane(symmetric, lane, solver);
    const bool is_solved = !std::isnan(scale) && solver.solve();
    std::iota(order.begin(), order.end(), 0);
    if (is_solved) {
      std::ranges::sort(order, {},
                        [&](auto index) { return std::pair(-solver.value(index), index); });
    }
    for (std::size_t column = 0; column < size; ++column) {
      element_at(values, 0, column)[lane] =
          is_solved ? static_cast<T>(scale * solver.value(order[column])) : unsolved;
      const double* const vector = solver.vector(order[column]);
      T* const target = element_at(vectors, column, 0) + lane;
      for (std::size_t row = 0; row < size; ++row) {
        target[row * width] = is_solved ? static_cast<T>(vector[row]) : unsolved;
      }
    }
  }
  return {values, vectors.transposed()};
}
template Eigenpairs<float> eigh(const LaneMatrix<float>&);
template Eigenpairs<double> eigh(const LaneMatrix<double>&);

}  // namespace trellis
