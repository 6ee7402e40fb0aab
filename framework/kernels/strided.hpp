#pragma once

#include <trellis/simd/vec.hpp>

#include "kernels/instruction.hpp"

namespace trellis {

/// Walks loops a vector at a time, whatever their strides. A vector holds an element of several
/// runs or, for a lone run, several turns of the innermost loop.
template <class T, std::size_t Operands>
class StridedWalk {
 public:
  using V = Vec<T>;

  /// One vector of each operand.
  class Place {
   public:
    [[nodiscard]] V load(std::size_t operand, std::ptrdiff_t beyond = 0) const {
      const T* from = at[operand] + beyond;
      if (apart[operand] == 1) [[likely]] {
        return V::load(from);
      }
      std::array<T, V::size> numbers;
      numbers.fill(*from);
      for (std::ptrdiff_t index = 1; apart[operand] != 0 && index < count; ++index) {
        numbers[index] = from[index * apart[operand]];
      }
      return V::load(numbers.data());
    }
    void store(std::size_t operand, const V& value, bool adds = false,
               std::ptrdiff_t beyond = 0) const {
      const V stored = adds ? load(operand, beyond) + value : value;
      T* to = at[operand] + beyond;
      if (apart[operand] == 1) [[likely]] {
        return stored.store_up_to(to, count);
      }
      const auto numbers = stored.numbers();
      for (std::ptrdiff_t index = 0; index < count; ++index) {
        to[index * apart[operand]] = numbers[index];
      }
    }

    std::array<T*, Operands> at;
    /// From one number of the vector to the next.
    std::array<std::ptrdiff_t, Operands> apart;
    std::ptrdiff_t count;
  };

  /// Of the nest's operands it walks those that are `chosen`.
  StridedWalk(const LoopNest& nest, Loops loops, std::array<std::size_t, Operands> chosen,
              std::size_t width) {
    for (std::size_t index = 0; index < Operands; ++index) {
      operands_[index] = nest.operands[chosen[index]];
    }
    const auto lanes = static_cast<std::int64_t>(width);
    for (Loop& loop : loops) {
      const Shape all = std::exchange(loop.strides, {});
      for (const std::size_t operand : chosen) {
        loop.strides.push_back(all[operand] * lanes);
      }
    }
    if (width > V::size || loops.empty()) {
      loops.push_back({lanes, Shape(Operands, 1)});
    }
    const bool is_in_lanes = width == V::size && loops.back().strides != Shape(Operands, 1);
    loops = merged(std::move(loops));
    const Loop inner = take_innermost(loops, Operands);
    length_ = is_in_lanes ? inner.size * lanes : inner.size;
    for (std::size_t index = 0; index < Operands; ++index) {
      apart_[index] = is_in_lanes ? 1 : inner.strides[index];
      steps_[index] =
          is_in_lanes ? inner.strides[index] : inner.strides[index] * std::ptrdiff_t{V::size};
    }
    outer_ = offsets_of(loops, Operands, 1);
  }

  template <class Visit>
  TRELLIS_INLINE void operator()(const Context<T>& context, Visit visit) const {
    const std::array steps = steps_;
    const std::ptrdiff_t length = length_;
    std::array<T*, Operands> firsts;
    for (std::size_t index = 0; index < Operands; ++index) {
      firsts[index] = operands_[index].in(context);
    }
    Place place{.apart = apart_};
    for (const std::ptrdiff_t *at = outer_.data(), *end = at + outer_.size(); at != end;
         at += Operands) {
      TRELLIS_UNROLL
      for (std::size_t index = 0; index < Operands; ++index) {
        place.at[index] = firsts[index] + at[index];
      }
      for (std::ptrdiff_t left = length; left > 0; left -= V::size) {
        place.count = std::min<std::ptrdiff_t>(left, V::size);
        visit(place);
        TRELLIS_UNROLL
        for (std::size_t index = 0; index < Operands; ++index) {
          place.at[index] += steps[index];
        }
      }
    }
  }

 private:
  std::array<Address, Operands> operands_;
  std::array<std::ptrdiff_t, Operands> apart_{};
  std::array<std::ptrdiff_t, Operands> steps_{};
  /// The numbers of the innermost loop.
  std::ptrdiff_t length_ = 0;
  std::vector<std::ptrdiff_t> outer_;
};

}  // namespace trellis
