#pragma once

#include <array>
#include <utility>

#include <trellis/interface/formula.hpp>
#include <trellis/simd/vec.hpp>

namespace trellis {

/// Walks a `MapBlock` of `Count` operands, of which it reads the first `Inputs`. It takes a vector
/// from each of two rows: that hides a long formula's latency, and shares the work of the loop.
template <class T, std::size_t Inputs, std::size_t Count>
class MapWalk {
 public:
  using V = Vec<T>;
  using Pair = Vec<T, 2>;

  MapWalk() = default;
  explicit MapWalk(const MapBlock<T>& block)
      : block_(block),
        step_(block.width == 1 ? V::size : block.width),
        length_(block.columns * block.width) {}

  template <class Visit>
  TRELLIS_INLINE void for_each_pair_of_rows(Visit visit) {
    std::array<std::array<T, 2 * V::size>, Inputs> repeated;
    TRELLIS_UNROLL
    for (std::size_t index = 0; index < Inputs; ++index) {
      moves_[index] = block_.operands[index].repeats ? 0 : ~std::size_t{0};
    }
    for (std::size_t lane = 0; lane < block_.width; lane += V::size) {
      for (std::size_t row = 0; row < block_.rows; row += 2) {
        TRELLIS_UNROLL
        for (std::size_t index = 0; index < Count; ++index) {
          const MapOperand<T>& operand = block_.operands[index];
          upper_[index] = operand.data + std::ptrdiff_t(row) * operand.row_stride + lane;
          lower_[index] = upper_[index] + operand.row_stride;
        }
        TRELLIS_UNROLL
        for (std::size_t index = 0; index < Inputs; ++index) {
          if (block_.width == 1 && moves_[index] == 0) {
            V(*upper_[index]).store(repeated[index].data());
            V(*lower_[index]).store(repeated[index].data() + V::size);
            upper_[index] = repeated[index].data();
            lower_[index] = repeated[index].data() + V::size;
          }
        }
        column_ = 0;
        visit();
      }
    }
  }

  /// Before and after it, the walk is at the rows' first column.
  template <class Visit>
  TRELLIS_INLINE void for_each_column(Visit visit) {
    do {
      visit();
    } while ((column_ += step_) < length_);
    column_ = 0;
  }

  [[nodiscard]] Pair load(std::size_t operand) const {
    const std::size_t column = operand < Inputs ? column_ & moves_[operand] : column_;
    Pair pair;
    pair.registers[0] = V::load(upper_[operand] + column).registers[0];
    pair.registers[1] = V::load(lower_[operand] + column).registers[0];
    return pair;
  }
  void store(std::size_t operand, const Pair& pair) const {
    store_row(upper_[operand], row_of(pair, 0));
    store_row(lower_[operand], row_of(pair, 1));
  }
  void write(std::size_t operand, MapWrite how, const Pair& gradient) {
    if (how == MapWrite::drop) {
      return;
    }
    if (how == MapWrite::replace) [[likely]] {
      store(operand, gradient);
    } else if (how == MapWrite::add_rows) {
      const V first = V::load(upper_[operand] + column_) + row_of(gradient, 0);
      store_row(upper_[operand], block_.rows == 1 ? first : first + row_of(gradient, 1));
    } else if (how == MapWrite::add_row) {
      const std::size_t column = std::exchange(column_, 0);
      store(operand, load(operand) + gradient);
      column_ = column;
    } else {
      store(operand, how == MapWrite::add ? load(operand) + gradient : load(operand) * gradient);
    }
  }

 private:
  static V row_of(const Pair& pair, std::size_t row) {
    V one;
    one.registers[0] = pair.registers[row];
    return one;
  }
  void store_row(T* row, const V& numbers) const {
    if (column_ + V::size <= length_) [[likely]] {
      return numbers.store(row + column_);
    }
    numbers.store_first(row + column_, length_ - column_);
  }

  /// A copy, which no store can change.
  MapBlock<T> block_;
  std::size_t step_ = 0;
  std::size_t length_ = 0;
  std::size_t column_ = 0;
  std::array<T*, Count> upper_;
  std::array<T*, Count> lower_;
  /// A mask for the column, which is 0 for an input that repeats.
  std::array<std::size_t, Inputs> moves_;
};

}  // namespace trellis
