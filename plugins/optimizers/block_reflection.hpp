#pragma once

#include <trellis/simd/transpose.hpp>

#include "column_matrix.hpp"

namespace trellis {

/// Several Householder reflections in turn, as the one matrix I + V Uᵀ (Bischof and Van Loan 1987).
class BlockReflection {
 public:
  /// The k-th is I + scales[k] v vᵀ, for the k-th of at most a band of `normals`.
  BlockReflection(ColumnMatrix normals, std::span<const double> scales)
      : v_(std::move(normals)), u_by_rows_(v_.rows * v_.columns) {
    Buffer<double> overlaps(v_.columns * v_.columns);
    // U is V at first, which gives the overlaps of the normals.
    transpose(
        v_.columns, v_.rows, [&](std::size_t k) { return v_[k]; }, u_by_rows_.data(), v_.columns);
    project(v_[0], v_.stride, v_.columns, overlaps.data());
    // u_k = scales[k] (v_k + Σ (v_j·v_k) u_j) over j < k, first as a mixture of the normals.
    Buffer<double> mixtures(overlaps.size());
    for (std::size_t k = 0; k < v_.columns; ++k) {
      double* mixture = &mixtures[k * v_.columns];
      mixture[k] = scales[k];
      for (std::size_t j = 0; j < k; ++j) {
        add_multiple(j + 1, scales[k] * overlaps[k * v_.columns + j], &mixtures[j * v_.columns],
                     mixture);
      }
    }
    transpose(v_.columns, v_.columns, mixtures.data(), overlaps.data());
    multiply<double>({.rows = v_.rows,
                      .columns = v_.columns,
                      .depth = v_.columns,
                      .left = {v_[0], 1, v_.stride},
                      .right = {overlaps.data(), v_.columns},
                      .result = u_by_rows_.data()},
                     1);
  }

  /// Reflects `count` columns, at most a band, that lie `stride` apart.
  void apply(double* columns, std::size_t stride, std::size_t count) const {
    std::array<double, band * band> shares;
    project(columns, stride, count, shares.data());
    add_product({.rows = count,
                 .columns = v_.rows,
                 .depth = v_.columns,
                 .left = {shares.data(), v_.columns},
                 .right = {v_[0], v_.stride}},
                columns, stride);
  }

 private:
  /// shares[column][k] = u_k · column
  void project(const double* columns, std::size_t stride, std::size_t count, double* shares) const {
    multiply<double>({.rows = count,
                      .columns = v_.columns,
                      .depth = v_.rows,
                      .left = {columns, stride},
                      .right = {u_by_rows_.data(), v_.columns},
                      .result = shares},
                     1);
  }

  ColumnMatrix v_;
  Buffer<double> u_by_rows_;
};

}  // namespace trellis
