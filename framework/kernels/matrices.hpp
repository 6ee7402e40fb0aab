#pragma once

#include <trellis/matrix.hpp>

/// What the files of linear algebra share.
namespace trellis {

/// A matrix of any values without gaps, for the same lanes as `beside`.
template <class T>
LaneMatrix<T> temporary_matrix(const LaneMatrix<T>& beside, std::size_t rows, std::size_t columns,
                               bool is_by_rows = true);

template <class T>
LaneMatrix<T> row_major_copy(const LaneMatrix<T>& matrix) {
  LaneMatrix<T> copy = temporary_matrix(matrix, matrix.rows(), matrix.columns());
  copy_elements(matrix, copy);
  return copy;
}

template <class T>
LaneMatrix<T> zero_matrix(const LaneMatrix<T>& beside, std::size_t rows, std::size_t columns) {
  LaneMatrix<T> zeros = temporary_matrix(beside, rows, columns);
  std::fill_n(zeros.layout().data, rows * columns * beside.lanes().width(), T{0});
  return zeros;
}

/// The lanes of one element.
template <class T>
TRELLIS_INLINE T* element_at(const LaneMatrix<T>& matrix, std::size_t row, std::size_t column) {
  const auto& layout = matrix.layout();
  return layout.data +
         (layout.rows.offset(row) + layout.columns.offset(column)) * layout.workspace->width;
}

}  // namespace trellis
