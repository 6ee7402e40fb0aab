#include "kernels/matrices.hpp"

#include <cmath>
#include <cstring>
#include <limits>
#include <numeric>

#include <fmt/format.h>

#include <trellis/product.hpp>
#include <trellis/simd/across.hpp>
#include <trellis/simd/transpose.hpp>

namespace trellis {
namespace {

template <class T>
[[noreturn]] void refuse_shapes(const char* operation, const LaneMatrix<T>& first,
                                const LaneMatrix<T>& second) {
  throw std::logic_error(fmt::format("{} cannot take matrices of {} × {} and {} × {}", operation,
                                     first.rows(), first.columns(), second.rows(),
                                     second.columns()));
}

/// `outer` runs of the `inner` places, which is an even side where the runs join up.
MatrixSide runs_of(MatrixSide outer, MatrixSide inner) {
  if (inner.size == 1) {
    return outer;
  }
  if (outer.size == 1 || outer.stride == inner.size * inner.stride) {
    return {outer.size * inner.size, inner.stride};
  }
  return {outer.size * inner.size, inner.stride, inner.size, outer.stride};
}

/// A matrix in an array of the whole pack, in which an element spans all the pack's lanes.
template <class T>
LaneMatrix<T> pack_matrix(typename LaneMatrix<T>::Layout layout, std::size_t first_lane) {
  const MatrixWorkspace<T>& workspace = *layout.workspace;
  const int spread = std::countr_zero(workspace.pack_width) - std::countr_zero(workspace.width);
  for (MatrixSide* side : {&layout.rows, &layout.columns}) {
    side->stride <<= spread;
    side->jump <<= spread;
  }
  layout.lane = first_lane & (workspace.width - 1);
  layout.data += first_lane - layout.lane;
  return LaneMatrix<T>(layout);
}

/// Calls `visit` with the offset of each place along a side, without dividing.
template <class Visit>
TRELLIS_INLINE void along_side(const MatrixSide& side, Visit visit) {
  const std::size_t run = side.is_even() ? side.size : side.run;
  for (std::size_t first = 0, start = 0; first < side.size; first += run, start += side.jump) {
    for (std::size_t index = 0; index < run; ++index) {
      visit(start + index * side.stride);
    }
  }
}

template <class T, class CopyElement>
TRELLIS_INLINE void copy_by_rows(const LaneMatrix<T>& from, const LaneMatrix<T>& to,
                                 CopyElement copy) {
  const std::size_t width = to.lanes().width();
  const MatrixSide from_columns = from.layout().columns;
  const MatrixSide to_columns = to.layout().columns;
  for (std::size_t row = 0; row < to.rows(); ++row) {
    T* source = from.layout().data + from.layout().rows.offset(row) * width;
    T* target = to.layout().data + to.layout().rows.offset(row) * width;
    if (to_columns.is_even()) {
      along_side(from_columns, [&](std::size_t offset) {
        copy(source + offset * width, target);
        target += to_columns.stride * width;
      });
    } else if (from_columns.is_even()) {
      along_side(to_columns, [&](std::size_t offset) {
        copy(source, target + offset * width);
        source += from_columns.stride * width;
      });
    } else {
      for (std::size_t column = 0; column < to_columns.size; ++column) {
        copy(source + from_columns.offset(column) * width,
             target + to_columns.offset(column) * width);
      }
    }
  }
}

/// An operand whose rows and columns are even.
template <class T>
struct EvenMatrix {
  explicit EvenMatrix(const LaneMatrix<T>& matrix)
      : rows(matrix.rows()),
        columns(matrix.columns()),
        view{matrix.elements(), matrix.layout().rows.stride, matrix.layout().columns.stride} {}

  [[nodiscard]] EvenMatrix turned() const {
    EvenMatrix other = *this;
    std::swap(other.rows, other.columns);
    std::swap(other.view.row_stride, other.view.column_stride);
    return other;
  }
  /// A lone run's vectors lie along the rows of the right factor and of the result.
  [[nodiscard]] bool has_whole_rows() const { return columns == 1 || view.column_stride == 1; }

  std::size_t rows;
  std::size_t columns;
  MatrixView<T> view;
};

/// The vector operations of a lone run's product, with the copy that it may need.
template <class T>
std::size_t lone_cost(const EvenMatrix<T>& left, const EvenMatrix<T>& right) {
  const std::size_t copying = right.has_whole_rows() ? 0 : 64 + right.rows * right.columns / 2;
  return left.rows * left.columns * divide_up(right.columns, vector_width<T>) + copying;
}

/// The chains of `multiply`, for a product that is done before that could choose its tiles.
template <Across Way, class T>
TRELLIS_INLINE void multiply_tiny(const EvenMatrix<T>& left, const EvenMatrix<T>& right,
                                  T* result) {
  using V = Vec<T>;
  constexpr std::size_t width = Way == Across::lanes ? V::size : 1;
  const std::size_t vectors = Way == Across::lanes ? right.columns : 1;
  for (std::size_t row = 0; row < left.rows; ++row) {
    for (std::size_t column = 0; column < vectors; ++column) {
      const T* first = left.view.data + row * left.view.row_stride * width;
      const T* second = right.view.data + column * right.view.column_stride * width;
      V sum = 0;
      for (std::size_t step = 0; step < left.columns; ++step) {
        sum = fma(load_across<Way>(first + step * left.view.column_stride * width),
                  V::load(second + step * right.view.row_stride * width), sum);
      }
      // A lone run's row runs into the next, which is written later, or into the spare vector.
      sum.store(result + (row * right.columns + column) * width);
    }
  }
}

template <class T>
TRELLIS_INLINE void multiply_into(const EvenMatrix<T>& left, const EvenMatrix<T>& right,
                                  const LaneMatrix<T>& result) {
  constexpr std::size_t most_tiny_steps = 64;
  const MatrixWorkspace<T>& workspace = *result.layout().workspace;
  const std::size_t steps = left.rows * left.columns;
  if (workspace.width == 1 && right.columns <= vector_width<T> && steps <= most_tiny_steps) {
    return multiply_tiny<Across::columns>(left, right, result.layout().data);
  }
  if (workspace.width == vector_width<T> && steps * right.columns <= most_tiny_steps) {
    return multiply_tiny<Across::lanes>(left, right, result.layout().data);
  }
  multiply<T>({left.rows, right.columns, left.columns, left.view, right.view, result.layout().data},
              workspace.width, workspace.host);
}

}  // namespace

template <class T>
std::size_t kernel_lanes() {
  return vector_width<T>;
}

template <class T>
LaneMatrix<T> temporary_matrix(const LaneMatrix<T>& beside, std::size_t rows, std::size_t columns,
                               bool is_by_rows) {
  MatrixWorkspace<T>& workspace = *beside.layout().workspace;
  auto free = std::ranges::find_if(workspace.slots, [](auto& slot) { return slot->users == 0; });
  if (free == workspace.slots.end()) {
    free = workspace.slots.insert(free, std::make_unique<typename LaneMatrix<T>::Slot>());
  }
  return LaneMatrix<T>({.data = (*free)->numbers.reserve(rows * columns * workspace.width),
                        .rows = {rows, is_by_rows ? columns : 1},
                        .columns = {columns, is_by_rows ? 1 : rows},
                        .workspace = &workspace,
                        .lane = beside.layout().lane},
                       free->get());
}

template <class T>
LaneMatrix<T> empty_like(const LaneMatrix<T>& like) {
  const auto& layout = like.layout();
  const bool is_by_rows = like.is_row_major() ||
                          (!like.is_column_major() && layout.columns.stride < layout.rows.stride);
  return temporary_matrix(like, like.rows(), like.columns(), is_by_rows);
}

template <class T>
TRELLIS_KERNEL void copy_elements(const LaneMatrix<T>& from, const LaneMatrix<T>& to) {
  const std::size_t width = to.lanes().width();
  T* const target = to.layout().data;
  if ((from.is_row_major() && to.is_row_major()) ||
      (from.is_column_major() && to.is_column_major())) {
    std::memcpy(target, from.elements(), to.size() * width * sizeof(T));
  } else if (width > 1) {
    copy_by_rows(from, to, [=](const T* source, T* place) {
      for (std::size_t lane = 0; lane < width; lane += vector_width<T>) {
        Vec<T>::load(source + lane).store(place + lane);
      }
    });
  } else if (from.is_row_major() && to.is_column_major()) {
    transpose(from.rows(), from.columns(), from.elements(), target);
  } else if (from.is_column_major() && to.is_row_major()) {
    transpose(from.columns(), from.rows(), from.elements(), target);
  } else {
    copy_by_rows(from, to, [](const T* source, T* place) { *place = *source; });
  }
}

template <class T>
LaneMatrix<T> broadcast_like(const LaneMatrix<T>& matrix, const LaneMatrix<T>& target) {
  const auto repeated = [&](const MatrixSide& side, std::size_t size) {
    if (side.size != size && side.size != 1) {
      refuse_shapes("an element-wise operation", target, matrix);
    }
    return side.size == size ? side : MatrixSide{size, 0};
  };
  LaneMatrix<T> copy = empty_like(target);
  copy_elements(matrix.view(repeated(matrix.layout().rows, target.rows()),
                            repeated(matrix.layout().columns, target.columns())),
                copy);
  return copy;
}

template <class T>
LaneMatrix<T> tensor_matrix(MatrixWorkspace<T>& workspace, std::size_t first_lane, T* array,
                            const GroupTensor& tensor, RowAxes axes, Vec<T>* faults,
                            bool is_constant) {
  const auto& shape = tensor.shape;
  const std::size_t end = axes.first + axes.count;
  // A tensor without axes is one number.
  if (axes.count == 0 || end > std::max<std::size_t>(1, shape.size())) {
    throw std::logic_error(fmt::format("{} has {} axes, and so not {} from axis {} on", tensor.name,
                                       shape.size(), axes.count, axes.first));
  }
  const auto elements = [&](std::size_t from, std::size_t until) {
    return std::accumulate(shape.begin() + std::min(from, shape.size()),
                           shape.begin() + std::min(until, shape.size()), std::size_t{1},
                           std::multiplies<>());
  };
  // In memory it is [before][the axes][after][outputs], where a matrix has its first axis last.
  const std::size_t first = tensor.is_matrix ? 1 : 0;
  const std::size_t outputs = elements(0, first);
  const std::size_t after = elements(end, shape.size());
  const MatrixSide within{elements(std::max(first, axes.first), end), after * outputs};
  typename LaneMatrix<T>::Layout layout{.data = array + tensor.offset * workspace.pack_width,
                                        .workspace = &workspace,
                                        .faults = faults,
                                        .is_constant = is_constant};
  if (axes.first < first) {
    layout.rows = runs_of({outputs, 1}, within);
    layout.columns = {after, outputs};
  } else {
    layout.rows = within;
    layout.columns =
        runs_of({elements(first, axes.first), within.size * within.stride}, {within.stride, 1});
  }
  return pack_matrix<T>(layout, first_lane);
}

template <class T>
LaneMatrix<T> state_matrix(MatrixWorkspace<T>& workspace, std::size_t first_lane, T* array,
                           const GroupTensor& tensor, std::size_t index, Vec<T>* faults) {
  if (index >= tensor.state.size()) {
    throw std::logic_error(fmt::format("`tensor_state` gave {} only {} matrices, and so none at {}",
                                       tensor.name, tensor.state.size(), index));
  }
  const StateMatrix& kept = tensor.state[index];
  return pack_matrix<T>({.data = array + tensor.state_offsets[index] * workspace.pack_width,
                         .rows = {kept.rows, kept.columns},
                         .columns = {kept.columns, 1},
                         .workspace = &workspace,
                         .faults = faults},
                        first_lane);
}

template <class T>
LaneMatrix<T> matmul(const LaneMatrix<T>& left, const LaneMatrix<T>& right) {
  if (left.columns() != right.rows()) {
    refuse_shapes("matmul", left, right);
  }
  if (!left.is_even() || !right.is_even()) {
    return matmul(left.is_even() ? left : row_major_copy(left),
                  right.is_even() ? right : row_major_copy(right));
  }
  // (Bᵀ Aᵀ)ᵀ has the bits of A B, and may suit a lone run better.
  const EvenMatrix<T> first(left);
  const EvenMatrix<T> second(right);
  const bool is_alone = left.lanes().width() == 1;
  const bool turns =
      is_alone && lone_cost(second.turned(), first.turned()) < lone_cost(first, second);
  LaneMatrix<T> result = temporary_matrix(left, left.rows(), right.columns(), !turns);
  const EvenMatrix<T> outer = turns ? second.turned() : first;
  if (const EvenMatrix<T> inner = turns ? first.turned() : second;
      !is_alone || inner.has_whole_rows()) {
    multiply_into(outer, inner, result);
  } else {
    multiply_into(outer, EvenMatrix<T>(row_major_copy(turns ? left.transposed() : right)), result);
  }
  return result;
}

template <class T>
LaneMatrix<T> column_sums(const LaneMatrix<T>& matrix) {
  const LaneMatrix<T> ones = temporary_matrix(matrix, 1, matrix.rows());
  std::fill_n(ones.layout().data, ones.size() * ones.lanes().width(), T{1});
  return matmul(ones, matrix);
}

template <class T>
LaneMatrix<T> sort_rows(const LaneMatrix<T>& matrix, const LaneMatrix<T>& keys) {
  if (keys.rows() != 1 || keys.columns() != matrix.rows()) {
    refuse_shapes("sort_rows", matrix, keys);
  }
  const std::size_t width = matrix.lanes().width();
  const LaneMatrix<T> rows = matrix.is_even() ? matrix : row_major_copy(matrix);
  LaneMatrix<T> sorted = row_major_copy(rows);
  const std::size_t stride = rows.layout().columns.stride * width;
  thread_local std::vector<std::pair<T, std::size_t>> order;
  order.resize(rows.rows());
  for (std::size_t lane = 0; lane < width; ++lane) {
    for (std::size_t row = 0; row < order.size(); ++row) {
      const T key = element_at(keys, 0, row)[lane];
      order[row] = {std::isnan(key) ? std::numeric_limits<T>::infinity() : -key, row};
    }
    std::ranges::sort(order);
    for (std::size_t row = 0; row < order.size(); ++row) {
      const T* from = element_at(rows, order[row].second, 0) + lane;
      T* to = element_at(sorted, row, 0) + lane;
      for (std::size_t column = 0; order[row].second != row && column < rows.columns(); ++column) {
        to[column * width] = from[column * stride];
      }
    }
  }
  return sorted;
}

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type
#define TRELLIS_MATRICES(T)                                                                      \
  template std::size_t kernel_lanes<T>();                                                        \
  template LaneMatrix<T> temporary_matrix(const LaneMatrix<T>&, std::size_t, std::size_t, bool); \
  template LaneMatrix<T> empty_like(const LaneMatrix<T>&);                                       \
  template void copy_elements(const LaneMatrix<T>&, const LaneMatrix<T>&);                       \
  template LaneMatrix<T> broadcast_like(const LaneMatrix<T>&, const LaneMatrix<T>&);             \
  template LaneMatrix<T> tensor_matrix(MatrixWorkspace<T>&, std::size_t, T*, const GroupTensor&, \
                                       RowAxes, Vec<T>*, bool);                                  \
  template LaneMatrix<T> state_matrix(MatrixWorkspace<T>&, std::size_t, T*, const GroupTensor&,  \
                                      std::size_t, Vec<T>*);                                     \
  template LaneMatrix<T> matmul(const LaneMatrix<T>&, const LaneMatrix<T>&);                     \
  template LaneMatrix<T> column_sums(const LaneMatrix<T>&);                                      \
  template LaneMatrix<T> sort_rows(const LaneMatrix<T>&, const LaneMatrix<T>&)
// NOLINTEND(bugprone-macro-parentheses)
TRELLIS_MATRICES(float);
TRELLIS_MATRICES(double);
#undef TRELLIS_MATRICES

}  // namespace trellis
