#pragma once

#include <array>

#include <trellis/interface/formula.hpp>
#include <trellis/simd/vec.hpp>

namespace trellis {

/// A vector from each of two rows of a `MapBlock`. Two at a time hide a long formula's latency, and
/// share the work of finding the operands.
template <class T, std::size_t Count>
struct MapPlace {
  using Pair = Vec<T, 2>;

  [[nodiscard]] Pair load(std::size_t operand) const {
    return Pair::load(at[operand], apart[operand]);
  }
  void store(std::size_t operand, const Pair& numbers) const {
    if (count >= vector_width<T>) [[likely]] {
      return numbers.store(at[operand], apart[operand]);
    }
    TRELLIS_UNROLL
    for (std::size_t row = 0; row < 2; ++row) {
      Vec<T> one;
      one.registers[0] = numbers.registers[row];
      one.store_first(at[operand] + row * apart[operand], count);
    }
  }

  std::array<T*, Count> at;
  std::array<std::ptrdiff_t, Count> apart;
  /// The numbers that are left in the rows.
  std::size_t count;
};

/// Calls `visit` with each `MapPlace` of a block. Only its first `Arguments` operands may repeat.
template <std::size_t Arguments, std::size_t Count, class T, class Visit>
TRELLIS_INLINE void walk_map(const MapBlock<T>& given, Visit visit) {
  using V = Vec<T>;
  const MapBlock<T> block = given;  // copies, which no store can change
  std::array<MapOperand<T>, Count> operands;
  std::array<std::size_t, Count> steps;
  std::array<std::array<T, 2 * V::size>, Arguments> repeated;
  MapPlace<T, Count> place;
  const bool is_lone = block.width == 1;
  const std::size_t step = is_lone ? V::size : block.width;
  const std::size_t length = block.columns * block.width;
  TRELLIS_UNROLL
  for (std::size_t index = 0; index < Count; ++index) {
    operands[index] = block.operands[index];
    steps[index] = index < Arguments && operands[index].repeats ? 0 : step;
    place.apart[index] = is_lone && steps[index] == 0 ? V::size : operands[index].row_stride;
  }
  for (std::size_t lane = 0; lane < block.width; lane += V::size) {
    for (std::size_t row = 0; row < block.rows; row += 2) {
      TRELLIS_UNROLL
      for (std::size_t index = 0; index < Count; ++index) {
        T*& at = place.at[index];
        at = operands[index].data + std::ptrdiff_t(row) * operands[index].row_stride + lane;
        if (index < Arguments && is_lone && steps[index] == 0) {
          V(at[0]).store(repeated[index].data());
          V(at[operands[index].row_stride]).store(repeated[index].data() + V::size);
          at = repeated[index].data();
        }
      }
      for (std::size_t done = 0; done < length; done += step) {
        place.count = length - done;
        visit(place);
        TRELLIS_UNROLL
        for (std::size_t index = 0; index < Count; ++index) {
          place.at[index] += steps[index];
        }
      }
    }
  }
}

}  // namespace trellis
