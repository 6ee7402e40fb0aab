// Householder's QR (Golub and Van Loan, section 5.2). Every long sum is a `Product`, so the bits
// are the same in every form of pack.
#include <limits>

#include <trellis/product.hpp>

#include "kernels/matrices.hpp"

namespace trellis {
namespace {

template <class T>
class HouseholderQr {
 public:
  using V = Vec<T>;

  explicit HouseholderQr(const LaneMatrix<T>& matrix)
      : rows_(matrix.rows()),
        columns_(matrix.columns()),
        count_(std::min(rows_, columns_)),
        width_(matrix.lanes().width()),
        host_(matrix.layout().workspace->host),
        reduced_(row_major_copy(matrix)),
        scales_(zero_matrix(matrix, 1, columns_)),
        normals_(zero_matrix(matrix, rows_, count_)),
        negated_(zero_matrix(matrix, rows_, count_)),
        overlaps_(temporary_matrix(matrix, panel, panel)),
        shares_(temporary_matrix(matrix, panel, columns_)),
        result_{zero_matrix(matrix, rows_, count_), zero_matrix(matrix, count_, columns_)} {}

  TRELLIS_KERNEL QrFactors<T> solve() {
    scale_columns();
    for (std::size_t first = 0; first < count_; first += panel) {
      const std::size_t end = std::min(first + panel, count_);
      for (std::size_t column = first; column < end; ++column) {
        for_each_group<T>(width_, [&](const LaneGroup<T>& lanes) { find_normal(lanes, column); });
        reflect(column, column + 1, reduced_, column + 1, end, false);
      }
      reflect(first, end, reduced_, end, columns_, false);
    }
    write_triangle();
    for (std::size_t index = divide_up(count_, panel); index-- > 0;) {
      const std::size_t first = index * panel;
      reflect(first, std::min(first + panel, count_), result_.q, first, count_, true);
    }
    return result_;
  }

 private:
  /// The reflections that are applied together. Another number would give other bits.
  static constexpr std::size_t panel = 16;

  /// Gives each column a largest element of 1, so that no square overflows or vanishes.
  void scale_columns() {
    const auto each_row = [&](auto change) {
      for_each_group<T>(width_, [&](const LaneGroup<T>& lanes) {
        for (std::size_t row = 0; row < rows_; ++row) {
          lanes.for_each(columns_, change, element_at(reduced_, row, 0), scales_.layout().data);
        }
      });
    };
    each_row([](V& element, V& scale) { scale = at_least(abs(element), scale); });
    each_row([](V& element, V& scale) { element = element / select(scale > 0, scale, 1); });
  }

  /// The v for which I - v vᵀ clears the column below the diagonal; 0 where nothing is left of it.
  /// Q starts as the signs that make R's diagonal positive.
  void find_normal(const LaneGroup<T>& lanes, std::size_t column) {
    constexpr T least_square = std::numeric_limits<T>::min() / std::numeric_limits<T>::epsilon();
    T* const corner = element_at(reduced_, column, column);
    const std::size_t below = rows_ - column;
    const std::size_t stride = columns_ * width_;
    V squares = 0;
    for (std::size_t row = 0; row < below; ++row) {
      const V element = lanes.load(corner + row * stride);
      squares = fma(element, element, squares);
    }
    const auto is_gone = squares < least_square;
    const V norm = select(is_gone, 0, sqrt(squares));
    const V head = lanes.load(corner);
    const V sign = select(head < 0, -1, 1);
    const V factor = select(is_gone, 0, 1 / sqrt(fma(norm, abs(head), squares)));
    T* const normal = element_at(normals_, column, column);
    T* const negated = element_at(negated_, column, column);
    for (std::size_t row = 0; row < below; ++row) {
      const V element =
          factor * (row == 0 ? fma(sign, norm, head) : lanes.load(corner + row * stride));
      lanes.store(element, normal + row * count_ * width_);
      lanes.store(-element, negated + row * count_ * width_);
    }
    lanes.store(-sign * norm, corner);
    lanes.store(-sign, element_at(result_.q, column, column));
  }

  /// Applies the reflections `first` ... `end - 1`, in that order or backwards, to some columns A
  /// of `target`: A ← A + V Y, where row j of Y is -vⱼᵀ times what the earlier ones have made of A.
  [[gnu::noinline]] void reflect(std::size_t first, std::size_t end, const LaneMatrix<T>& target,
                                 std::size_t first_column, std::size_t end_column,
                                 bool is_backwards) {
    const std::size_t count = end - first;
    const std::size_t columns = end_column - first_column;
    if (columns == 0) {
      return;
    }
    const std::size_t below = rows_ - first;
    const MatrixView<T> normals{element_at(normals_, first, first), count_, 1};
    const MatrixView<T> negated_rows{element_at(negated_, first, first), 1, count_};
    T* const block = element_at(target, first, first_column);
    T* const shares = shares_.layout().data;
    T* const overlaps = overlaps_.layout().data;
    multiply<T>({count, columns, below, negated_rows, {block, target.columns(), 1}, shares}, width_,
                host_);
    if (count > 1) {
      multiply<T>({count, count, below, negated_rows, normals, overlaps}, width_);
    }
    for (std::size_t earlier = 1; earlier < count; ++earlier) {
      const std::size_t row = is_backwards ? count - 1 - earlier : earlier;
      const std::size_t from = is_backwards ? row + 1 : 0;
      T* const own = shares + row * columns * width_;
      multiply<T>({.rows = 1,
                   .columns = columns,
                   .depth = earlier,
                   .left = {overlaps + (row * count + from) * width_, count, 1},
                   .right = {shares + from * columns * width_, columns, 1},
                   .result = own,
                   .start = own},
                  width_);
    }
    multiply<T>({.rows = below,
                 .columns = columns,
                 .depth = count,
                 .left = normals,
                 .right = {shares, columns, 1},
                 .result = block,
                 .start = block,
                 .start_stride = target.columns(),
                 .result_stride = target.columns()},
                width_, host_);
  }

  void write_triangle() {
    for_each_group<T>(width_, [&](const LaneGroup<T>& lanes) {
      for (std::size_t row = 0; row < count_; ++row) {
        const V sign = lanes.load(element_at(result_.q, row, row));
        lanes.for_each(
            columns_ - row,
            [&](V& element, const V& scaled, const V& scale) { element = sign * scaled * scale; },
            element_at(result_.r, row, row), static_cast<const T*>(element_at(reduced_, row, row)),
            static_cast<const T*>(element_at(scales_, 0, row)));
      }
    });
  }

  std::size_t rows_;
  std::size_t columns_;
  /// Of reflections.
  std::size_t count_;
  std::size_t width_;
  const Host* host_;
  LaneMatrix<T> reduced_;
  LaneMatrix<T> scales_;
  /// V, with a column for each reflection, and -V.
  LaneMatrix<T> normals_;
  LaneMatrix<T> negated_;
  /// A panel's -VᵀV, and Y.
  LaneMatrix<T> overlaps_;
  LaneMatrix<T> shares_;
  QrFactors<T> result_;
};

}  // namespace

template <class T>
QrFactors<T> qr(const LaneMatrix<T>& matrix) {
  return HouseholderQr<T>(matrix).solve();
}
template QrFactors<float> qr(const LaneMatrix<float>&);
template QrFactors<double> qr(const LaneMatrix<double>&);

}  // namespace trellis
