// The operations that pick some elements: maxima, and the rows of a table.
#include <algorithm>

#include <fmt/format.h>

#include "kernels/mask_bits.hpp"
#include "kernels/strided.hpp"

namespace trellis {
namespace {

/// Takes away the loops along which `result` does not vary, and returns the offsets of `operand`
/// along them.
std::vector<std::ptrdiff_t> take_candidates(Loops& loops, std::size_t result, std::size_t operand,
                                            std::size_t width) {
  Loops candidates;
  std::erase_if(loops, [&](const Loop& loop) {
    if (loop.strides[result] == 0) {
      candidates.push_back({loop.size, {loop.strides[operand]}});
    }
    return loop.strides[result] == 0;
  });
  return offsets_of(candidates, 1, width);
}

/// As in PyTorch, the first of equal candidates wins, and a NaN beats everything.
template <class T>
std::unique_ptr<Instruction<T>> bind_maximum(LoopNest nest, std::size_t width) {
  const auto candidates = take_candidates(nest.loops, 1, 0, width);
  const std::size_t last = nest.operands.size() - 1;
  return instruction<T>([walk = StridedWalk<T, 3>(nest, nest.loops, {0, 1, last}, width),
                         candidates, keeps_winners = last == 2](Context<T>& context) {
    walk(context, [&, keeps = keeps_winners && context.for_backward](const auto& place) {
      Vec<T> best = place.load(0);
      Vec<T> winner = 0;
      Vec<T> number = 0;
      for (const std::ptrdiff_t offset : std::span(candidates).subspan(1)) {
        const Vec<T> next = place.load(0, offset);
        const auto wins = next > best || is_nan(next);
        winner = select(wins, number += 1, winner);
        best = select(wins, next, best);
      }
      place.store(1, best);
      if (keeps) {
        place.store(2, winner);
      }
    });
  });
}

/// A candidate at a time, so that windows that overlap add in one order in every form of pack.
template <class T>
std::unique_ptr<Instruction<T>> bind_maximum_gradient(LoopNest nest, Write write,
                                                      std::size_t width) {
  const auto candidates = take_candidates(nest.loops, 0, 2, width);
  return instruction<T>([walk = StridedWalk<T, 3>(nest, nest.loops, {0, 1, 2}, width), candidates,
                         write](Context<T>& context) {
    for (std::size_t number = 0; number < candidates.size(); ++number) {
      walk(context, [adds = context.adds(write), offset = candidates[number],
                     candidate = Vec<T>(number)](const auto& place) {
        place.store(2, select(place.load(1) == candidate, place.load(0), 0), adds, offset);
      });
    }
  });
}

/// Each lane has an index of its own. Lanes with the same index move their numbers together.
template <bool Scatters, class T>
void move_row(const T* indices, const T* from, T* to, std::size_t columns, std::size_t pitch,
              std::size_t rows, std::size_t width) {
  using V = Vec<T>;
  for_each_group<T>(width, [&](const LaneGroup<T>& group) {
    for (LaneMask left = first_lanes(V::size); left != 0;) {
      const T index = indices[group.first_lane() + std::countr_zero(left)];
      if (!(index >= 0 && index < rows) || index != std::floor(index)) {
        throw InputError(
            fmt::format("the token {} is not a whole number from 0 to {}", index, rows - 1));
      }
      const auto has_index = group.load(indices) == index;
      const std::size_t row = static_cast<std::size_t>(index) * pitch;
      group.for_each(
          columns,
          [=](V& into, const V& moved) {
            into = select(has_index, Scatters ? into + moved : moved, into);
          },
          to + (Scatters ? row : 0), from + (Scatters ? 0 : row));
      left &= ~bits_where(has_index);
    }
  });
}

template <class T>
std::unique_ptr<Instruction<T>> bind_rows(const Operation& operation, const Binding<T>& binding) {
  const bool scatters = operation.kind == Operation::Kind::scatter;
  const View& table = scatters ? operation.results[0] : operation.inputs[0];
  const std::size_t width = binding.width();
  const std::int64_t rows = operation.shape[1];
  const std::size_t columns = operation.shape[2];
  const std::size_t pitch = binding.memory.padded(table.array, operation.shape[2]) * width;
  const auto move = [=](const T* indices, const T* from, T* to) {
    scatters ? move_row<true>(indices, from, to, columns, pitch, rows, width)
             : move_row<false>(indices, from, to, columns, pitch, rows, width);
  };
  Operation by_index = operation;
  by_index.shape[1] = by_index.shape[2] = 1;
  const LoopNest nest = binding.nest(by_index);
  return instruction<T>([=, operands = nest.operands, offsets = offsets_of(nest.loops, 3, width),
                         write = operation.results[0].write](Context<T>& context) {
    if (scatters && !context.adds(write)) {
      std::fill_n(operands[2].in(context), rows * pitch, 0);
    }
    for (std::size_t at = 0; at < offsets.size(); at += 3) {
      move(operands[1].in(context) + offsets[at + 1], operands[0].in(context) + offsets[at],
           operands[2].in(context) + offsets[at + 2]);
    }
  });
}

}  // namespace

template <class T>
std::unique_ptr<Instruction<T>> bind_selection(const Operation& operation,
                                               const Binding<T>& binding) {
  switch (operation.kind) {
    case Operation::Kind::maximum:
      return bind_maximum<T>(binding.nest(operation), binding.width());
    case Operation::Kind::maximum_gradient:
      return bind_maximum_gradient<T>(binding.nest(operation), operation.results[0].write,
                                      binding.width());
    default:
      return bind_rows(operation, binding);
  }
}
template std::unique_ptr<Instruction<float>> bind_selection(const Operation&,
                                                            const Binding<float>&);
template std::unique_ptr<Instruction<double>> bind_selection(const Operation&,
                                                             const Binding<double>&);

}  // namespace trellis
