// Vectors and matrices of one run in float64, for factorisations.
#pragma once

#include <cmath>
#include <numeric>

#include <trellis/lanes.hpp>
#include <trellis/product.hpp>

namespace trellis {

[[gnu::noinline]] TRELLIS_KERNEL inline double dot_of(std::size_t count, const double* a,
                                                      const double* b) {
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

/// Pivots this much below the largest are rounding, of the factorisation or of the data's type.
template <class T>
double rank_tolerance(std::size_t rows, std::size_t columns) {
  return std::max<double>(std::numeric_limits<T>::epsilon(),
                          std::numeric_limits<double>::epsilon() * std::max(rows, columns));
}

/// The columns that a factorisation works on, or brings up to date, at once.
inline constexpr std::size_t band = 48;

/// Calls `work(begin, end)` for each band of the columns from `first` on, on all idle cores.
template <class Work>
void for_each_band(const ColumnMatrix& matrix, std::size_t first, const Host& host, Work work) {
  while (first < matrix.columns) {
    const std::size_t parts = std::min(host.threads(), divide_up(matrix.columns - first, band));
    host.share(parts, [&](std::size_t part) {
      const std::size_t begin = first + part * band;
      work(begin, std::min(begin + band, matrix.columns));
    });
    first += parts * band;
    host.poll();
  }
}

/// Adds a product of at most a band of rows to those at `place`, which lie `stride` apart.
inline void add_product(Product<double> product, double* place, std::size_t stride) {
  // A product's result is dense, so the sums pass through here.
  constexpr std::size_t piece = 192;
  alignas(buffer_alignment) std::array<double, band * piece + padded(1)> sums;
  product.start = product.result = sums.data();
  for (std::size_t left = product.columns; left > 0; left -= product.columns) {
    const std::size_t length = product.start_stride = product.columns = std::min(piece, left);
    for (std::size_t row = 0; row < product.rows; ++row) {
      std::copy_n(place + row * stride, length, &sums[row * length]);
    }
    multiply(product, 1);
    for (std::size_t row = 0; row < product.rows; ++row) {
      std::copy_n(&sums[row * length], length, place + row * stride);
    }
    place += length;
    product.right.data += length;
  }
}

/// The largest singular value of a matrix A, from below, by power iteration. `apply` multiplies a
/// vector by A Aᵀ.
template <class Apply>
double largest_singular_value(std::size_t size, Apply apply) {
  Buffer<double> vector(size);
  // Unequal parts, so that no symmetry of the matrix hides its leading direction.
  std::iota(vector.begin(), vector.end(), static_cast<double>(size));
  const auto normalise = [&] {
    const double length = std::sqrt(dot_of(size, vector.data(), vector.data()));
    std::ranges::for_each(vector, [=](double& part) { part /= length; });
    return length;
  };
  normalise();
  double growth = 0;
  for (int left = 10; left > 0; --left) {
    apply(vector.data());
    if (const double last = std::exchange(growth, normalise()); growth <= 1.001 * last) {
      break;
    }
  }
  return std::sqrt(growth);
}

}  // namespace trellis
