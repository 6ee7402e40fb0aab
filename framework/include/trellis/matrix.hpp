#pragma once

#include <algorithm>
#include <memory>
#include <stdexcept>
#include <utility>
#include <vector>

#include <trellis/interface/group_tensor.hpp>
#include <trellis/lanes.hpp>

/// Linear algebra for rules. A matrix holds a number a run in each element, no operation mixes
/// runs, and a run gets the same bits in every form of pack.
namespace trellis {

/// The numbers in a vector of the shared kernels, which a plugin's own may differ from.
template <class T>
TRELLIS_SHARED std::size_t kernel_lanes();

/// The memory of a pack's temporary matrices. It grows in the first steps, and is then reused.
template <class T>
struct MatrixWorkspace {
  struct Slot {
    Buffer<T> numbers;
    /// The matrices that refer to it.
    std::size_t users = 0;
  };

  MatrixWorkspace(std::size_t lanes_of_pack, const Host* workers)
      : pack_width(lanes_of_pack),
        width(pack_width == 1 ? 1 : std::max(vector_width<T>, kernel_lanes<T>())),
        host(workers) {}
  explicit MatrixWorkspace(const Pack<T>& pack) : MatrixWorkspace(pack.width(), pack.host) {}

  std::size_t pack_width;
  /// The lanes in an element of a matrix: a vector's, or 1.
  std::size_t width;
  const Host* host;
  std::vector<std::unique_ptr<Slot>> slots;
};

/// The rows or the columns of a matrix. Where they stand for several axes of a tensor, they may
/// come in evenly spaced runs, and not evenly themselves. Distances count elements.
struct MatrixSide {
  std::size_t size = 1;
  std::size_t stride = 1;
  /// 0 if they are even; else the length of a run, and the distance from one run to the next.
  std::size_t run = 0;
  std::size_t jump = 0;

  [[nodiscard]] bool is_even() const { return run == 0; }
  [[nodiscard]] std::size_t offset(std::size_t index) const {
    return is_even() ? index * stride : index / run * jump + index % run * stride;
  }
};

template <class T>
class LaneMatrix;

/// A matrix of any values that has the shape of `like`, and its order in memory if that has no
/// gaps.
template <class T>
TRELLIS_SHARED LaneMatrix<T> empty_like(const LaneMatrix<T>& like);
/// Copies every lane of the elements. The two have one shape, and do not overlap.
template <class T>
TRELLIS_SHARED void copy_elements(const LaneMatrix<T>& from, const LaneMatrix<T>& to);
/// A copy of `matrix` that is laid out as `empty_like(target)`. One row or column is repeated to
/// fill it.
template <class T>
TRELLIS_SHARED LaneMatrix<T> broadcast_like(const LaneMatrix<T>& matrix,
                                            const LaneMatrix<T>& target);

/// A handle to a matrix, as a tensor is in PyTorch: `=` makes it refer to another, and `assign` and
/// `update` change the elements. It is a view of weights or state, or a temporary that an operation
/// gave. Neither may outlast the step.
template <class T>
class LaneMatrix {
 public:
  using V = Vec<T>;
  using Slot = typename MatrixWorkspace<T>::Slot;

  /// Where the elements lie. Each has `workspace->width` lanes.
  struct Layout {
    T* data = nullptr;
    MatrixSide rows;
    MatrixSide columns;
    MatrixWorkspace<T>* workspace = nullptr;
    /// The first of the lanes in an element that are the caller's.
    std::size_t lane = 0;
    /// Null, or set to NaN where an update writes a number that is not finite.
    V* faults = nullptr;
    bool is_constant = false;
  };

  explicit LaneMatrix(const Layout& layout, Slot* slot = nullptr) : layout_(layout), slot_(slot) {
    if (slot_ != nullptr) {
      ++slot_->users;
    }
  }
  LaneMatrix(const LaneMatrix& other) : LaneMatrix(other.layout_, other.slot_) {}
  /// Only for a named handle: `step.state_of(tensor, 0) = x` would change nothing.
  LaneMatrix& operator=(LaneMatrix other) & {
    layout_ = other.layout_;
    std::swap(slot_, other.slot_);
    return *this;
  }
  ~LaneMatrix() {
    if (slot_ != nullptr) {
      --slot_->users;
    }
  }

  [[nodiscard]] std::size_t rows() const { return layout_.rows.size; }
  [[nodiscard]] std::size_t columns() const { return layout_.columns.size; }
  [[nodiscard]] std::size_t size() const { return rows() * columns(); }

  // Views of the same elements.
  [[nodiscard]] LaneMatrix transposed() const { return view(layout_.columns, layout_.rows); }
  /// As one row.
  [[nodiscard]] LaneMatrix diagonal() const {
    if (!is_even()) {
      throw std::logic_error("a tensor's matrix by an inner axis has no diagonal view");
    }
    return view({}, {std::min(rows(), columns()), layout_.rows.stride + layout_.columns.stride});
  }

  /// Calls `change(element, the others' elements...)`, which takes the first by reference. Another
  /// matrix may have one row or column, which is then repeated.
  template <class Change, class... Others>
  TRELLIS_INLINE void update(Change change, const Others&... others) const {
    if (layout_.is_constant) {
      throw std::logic_error("a rule cannot change the gradient; `map` gives a new matrix");
    }
    if (has_no_gaps() && (others.is_ordered_like(*this) && ...)) {
      note(lanes().for_each(size(), change, layout_.data, others.elements()...));
    } else {
      update_unevenly(change, others...);
    }
  }
  [[gnu::noinline]] TRELLIS_KERNEL void assign(const LaneMatrix& other) const {
    update([](V& element, const V& value) { element = value; }, other);
  }

  // For the operations below.
  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] LaneGroup<T> lanes() const { return {layout_.workspace->width, layout_.lane}; }
  [[nodiscard]] const T* elements() const { return layout_.data; }
  [[nodiscard]] LaneMatrix view(const MatrixSide& rows, const MatrixSide& columns) const {
    return LaneMatrix({layout_.data, rows, columns, layout_.workspace, layout_.lane, layout_.faults,
                       layout_.is_constant},
                      slot_);
  }
  /// Whether the rows follow each other in memory without gaps.
  [[nodiscard]] bool is_row_major() const { return is_packed(layout_.rows, layout_.columns); }
  [[nodiscard]] bool is_column_major() const { return is_packed(layout_.columns, layout_.rows); }
  [[nodiscard]] bool has_no_gaps() const { return is_row_major() || is_column_major(); }
  [[nodiscard]] bool is_even() const { return layout_.rows.is_even() && layout_.columns.is_even(); }

 private:
  static bool is_packed(const MatrixSide& outer, const MatrixSide& inner) {
    return outer.is_even() && inner.is_even() && (inner.size == 1 || inner.stride == 1) &&
           (outer.size == 1 || outer.stride == inner.size);
  }
  [[nodiscard]] bool is_ordered_like(const LaneMatrix& target) const {
    return rows() == target.rows() && columns() == target.columns() &&
           (target.is_row_major() ? is_row_major() : is_column_major());
  }
  void note(const V& faults) const {
    if (layout_.faults != nullptr) {
      *layout_.faults = *layout_.faults | faults;
    }
  }

  /// A diagonal goes element by element, and anything else through copies without gaps.
  template <class Change, class... Others>
  TRELLIS_INLINE void update_unevenly(Change change, const Others&... others) const {
    if constexpr (sizeof...(others) == 0) {
      if (rows() == 1 && is_even()) {
        const std::size_t stride = layout_.columns.stride * lanes().width();
        for (std::size_t column = 0; column < columns(); ++column) {
          note(lanes().for_each(1, change, layout_.data + column * stride));
        }
        return;
      }
    }
    const bool is_in_place = has_no_gaps();
    const LaneMatrix target = is_in_place ? *this : broadcast_like(*this, *this);
    note(lanes().for_each(size(), change, target.layout_.data,
                          broadcast_like(others, target).elements()...));
    if (!is_in_place) {
      copy_elements(target, *this);
    }
  }

  Layout layout_;
  Slot* slot_;
};

/// `tensor`, whose numbers lie in `array` as the weights do, as a matrix for the `lanes` of a pack.
/// By the first axis that is PyTorch's `flatten(1)`. By others, the columns have an order that is
/// the same for every array.
template <class T>
TRELLIS_SHARED LaneMatrix<T> tensor_matrix(MatrixWorkspace<T>& workspace, std::size_t first_lane,
                                           T* array, const GroupTensor& tensor, RowAxes axes,
                                           Vec<T>* faults, bool is_constant = false);
/// The `index`-th state matrix of `tensor`, where `array` holds those of its group.
template <class T>
TRELLIS_SHARED LaneMatrix<T> state_matrix(MatrixWorkspace<T>& workspace, std::size_t first_lane,
                                          T* array, const GroupTensor& tensor, std::size_t index,
                                          Vec<T>* faults);

/// A new matrix of `formula(element, the others' elements...)`.
template <class Formula, class T, class... Others>
TRELLIS_INLINE LaneMatrix<T> map(Formula formula, const LaneMatrix<T>& first,
                                 const Others&... others) {
  LaneMatrix<T> result = empty_like(first);
  result.update([&](Vec<T>& element, const auto&... given) { element = formula(given...); }, first,
                others...);
  return result;
}

/// Each element is one chain of fused multiply-adds, in index order.
template <class T>
TRELLIS_SHARED LaneMatrix<T> matmul(const LaneMatrix<T>& left, const LaneMatrix<T>& right);

/// One row, with the sum of each column.
template <class T>
TRELLIS_SHARED LaneMatrix<T> column_sums(const LaneMatrix<T>& matrix);
/// Each run's sum of all elements.
template <class T>
Vec<T> sum(const LaneMatrix<T>& matrix) {
  return matrix.lanes().load(column_sums(column_sums(matrix).transposed()).elements());
}

/// The rows of `matrix`, with those first that have the largest of `keys`, which is one row with a
/// number for each. Rows with equal keys keep their order.
template <class T>
TRELLIS_SHARED LaneMatrix<T> sort_rows(const LaneMatrix<T>& matrix, const LaneMatrix<T>& keys);

template <class T>
struct QrFactors {
  /// Its columns are orthonormal, whatever the rank of the matrix.
  LaneMatrix<T> q;
  /// Upper triangular, with no negative number on its diagonal.
  LaneMatrix<T> r;
};
/// The reduced QR decomposition, by Householder's reflections.
template <class T>
TRELLIS_SHARED QrFactors<T> qr(const LaneMatrix<T>& matrix);

template <class T>
struct Eigenpairs {
  /// One row, from the largest to the smallest.
  LaneMatrix<T> values;
  /// An orthonormal column for each.
  LaneMatrix<T> vectors;
};
/// The eigenvalues and eigenvectors of a symmetric matrix, of which it reads the lower triangle.
/// They are worked out in float64, and are NaN for a run whose matrix is not finite.
template <class T>
TRELLIS_SHARED Eigenpairs<T> eigh(const LaneMatrix<T>& symmetric);

}  // namespace trellis
