// P A = L U by Gauss's elimination with row pivoting, a band of columns at a time. It is half the
// work of a QR factorisation, but serves only a square matrix that is clearly regular.
#pragma once

#include "column_matrix.hpp"

namespace trellis {

/// Vectors that it is given must lie in a `Buffer`.
class SquareLu {
 public:
  /// It gives up once the condition proves to be above `most_condition`.
  SquareLu(ColumnMatrix matrix, double most_condition, const Host& host)
      : factors_(std::move(matrix)), size_(factors_.rows) {
    const double largest = largest_singular_value(size_, [&](double* vector) {
      Buffer<double> image(size_);
      for (std::size_t column = 0; column < size_; ++column) {
        add_multiple(size_, dot_of(size_, factors_[column], vector), factors_[column],
                     image.data());
      }
      std::ranges::copy(image, vector);
    });
    for (std::size_t first = 0; first < size_; first += band) {
      if (!factorise_band(first, largest / most_condition)) {
        return;
      }
      update_rest(first, host);
    }
    condition_ = largest * largest_singular_value(size_, [&](double* vector) {
                   host.poll();
                   solve_transposed(vector);
                   solve(vector);
                 });
  }

  [[nodiscard]] std::size_t rank() const { return size_; }
  /// The largest singular value over the least, from below; infinite if it gave up.
  [[nodiscard]] double condition() const { return condition_; }

  /// solution += A⁻¹ targets, which it overwrites.
  void add_solution(Buffer<double>& targets, std::span<double> solution) const {
    solve(targets.data());
    std::ranges::transform(solution, targets, solution.begin(), std::plus<>());
  }

 private:
  [[nodiscard]] std::size_t end_of(std::size_t first) const {
    return std::min(first + band, size_);
  }

  /// Applies the steps from `first` to before `end`, of one band, to the vector's first `rows`.
  TRELLIS_KERNEL void eliminate(std::size_t first, std::size_t end, std::size_t rows,
                                double* vector) const {
    for (std::size_t step = first; step < end; ++step) {
      std::swap(vector[step], vector[pivots_[step]]);
    }
    for (std::size_t step = first; step < end; ++step) {
      add_multiple(rows - step - 1, vector[step], factors_[step] + step + 1, vector + step + 1);
    }
  }

  /// Returns whether all its pivots are above `least`.
  bool factorise_band(std::size_t first, double least) {
    for (std::size_t step = first; step < end_of(first); ++step) {
      double* column = factors_[step];
      eliminate(first, step, size_, column);
      const auto size_of = [](double number) { return std::abs(number); };
      pivots_.push_back(std::ranges::max_element(column + step, column + size_, {}, size_of) -
                        column);
      for (std::size_t other = first; other <= step; ++other) {
        std::swap(factors_[other][step], factors_[other][pivots_[step]]);
      }
      if (!(std::abs(column[step]) > least)) {
        return false;
      }
      std::for_each(column + step + 1, column + size_,
                    [by = -1 / column[step]](double& number) { number *= by; });
    }
    return true;
  }

  void update_rest(std::size_t first, const Host& host) {
    const std::size_t below = first + band;
    for_each_band(factors_, below, host, [&](std::size_t begin, std::size_t end) {
      for (std::size_t column = begin; column < end; ++column) {
        eliminate(first, below, below, factors_[column]);
      }
      add_product({.rows = end - begin,
                   .columns = size_ - below,
                   .depth = band,
                   .left = {factors_[begin] + first, factors_.stride},
                   .right = {factors_[first] + below, factors_.stride}},
                  factors_[begin] + below, factors_.stride);
    });
  }

  void solve(double* vector) const {
    for (std::size_t first = 0; first < size_; first += band) {
      eliminate(first, end_of(first), size_, vector);
    }
    for (std::size_t step = size_; step-- > 0;) {
      vector[step] /= factors_[step][step];
      add_multiple(step, -vector[step], factors_[step], vector);
    }
  }

  void solve_transposed(double* vector) const {
    for (std::size_t step = 0; step < size_; ++step) {
      vector[step] = (vector[step] - dot_of(step, factors_[step], vector)) / factors_[step][step];
    }
    for (std::size_t end = size_; end > 0;) {
      const std::size_t first = (end - 1) / band * band;
      for (std::size_t step = end; step-- > first;) {
        vector[step] += dot_of(size_ - step - 1, factors_[step] + step + 1, vector + step + 1);
      }
      for (; end > first; --end) {
        std::swap(vector[end - 1], vector[pivots_[end - 1]]);
      }
    }
  }

  /// U, and below its diagonal -L. A band of L knows only its own exchanges of rows.
  ColumnMatrix factors_;
  std::size_t size_;
  /// The row that each step exchanged with its own.
  std::vector<std::size_t> pivots_;
  double condition_ = elementary::infinity;
};

}  // namespace trellis
