#include <algorithm>

#include "kernels/instruction.hpp"

namespace trellis {

Loops merged(Loops loops) {
  Loops joined;
  for (Loop& loop : loops) {
    const auto continues = [&](std::int64_t outer, std::int64_t inner) {
      return outer == inner * loop.size;
    };
    if (!joined.empty() && std::ranges::equal(joined.back().strides, loop.strides, continues)) {
      joined.back() = {joined.back().size * loop.size, std::move(loop.strides)};
    } else {
      joined.push_back(std::move(loop));
    }
  }
  return joined;
}

Loop take_innermost(Loops& loops, std::size_t operands) {
  if (loops.empty()) {
    return {1, Shape(operands)};
  }
  Loop innermost = std::move(loops.back());
  loops.pop_back();
  return innermost;
}

std::vector<std::ptrdiff_t> offsets_of(const Loops& loops, std::size_t operands,
                                       std::size_t width) {
  std::vector<std::ptrdiff_t> offsets(operands);
  for (auto loop = loops.rbegin(); loop != loops.rend(); ++loop) {
    const std::size_t inner = offsets.size();
    offsets.resize(inner * loop->size);
    for (std::size_t at = inner; at < offsets.size(); at += operands) {
      for (std::size_t operand = 0; operand < operands; ++operand) {
        offsets[at + operand] = offsets[at + operand - inner] +
                                loop->strides[operand] * static_cast<std::ptrdiff_t>(width);
      }
    }
  }
  return offsets;
}

template <class T>
Address Binding<T>::address(const View& view, bool in_scan) const {
  if (view.array == no_array) {
    return {};
  }
  const auto lanes = static_cast<std::ptrdiff_t>(width());
  const auto place = std::max(program.arrays[view.array].place, Array::Place::argument);
  return {static_cast<std::size_t>(place),
          (memory.start(view.array) + memory.padded(view.array, view.offset)) * lanes,
          in_scan ? memory.padded(view.array, view.strides[0]) * lanes : 0};
}

template <class T>
std::size_t Binding<T>::elements_of(const View& view) const {
  const Array& array = program.arrays[view.array];
  return memory.padded(view.array, array.size) *
         (array.scope == Array::Scope::sample ? samples : 1);
}

template <class T>
LoopNest Binding<T>::nest(const Operation& operation) const {
  std::vector<const View*> views;
  views.reserve(operation.inputs.size() + operation.results.size());
  for (const View& input : operation.inputs) {
    views.push_back(&input);
  }
  for (const View& result : operation.results) {
    views.push_back(&result);
  }
  LoopNest nest;
  for (const View* view : views) {
    nest.operands.push_back(address(*view, operation.scan != 0));
  }
  const auto add_loop = [&](std::int64_t size, bool overlaps, auto stride_of) {
    if (size > 1) {
      Loop& loop = nest.loops.emplace_back(Loop{size, {}, overlaps});
      for (const View* view : views) {
        loop.strides.push_back(
            view->array == no_array ? 0 : memory.padded(view->array, stride_of(*view)));
      }
    }
  };
  add_loop(operation.over_samples ? samples : 1, false, [&](const View& view) {
    const Array& array = program.arrays[view.array];
    return array.scope == Array::Scope::sample ? array.size : 0;
  });
  const Result& first = operation.results[0];
  const bool may_overlap = first.write == Write::add && first.array != no_array;
  const auto overlaps = may_overlap ? overlapping_axes(first, operation.shape)
                                    : std::vector<bool>(operation.shape.size());
  for (std::size_t axis = operation.scan != 0 ? 1 : 0; axis < operation.shape.size(); ++axis) {
    add_loop(operation.shape[axis], overlaps[axis],
             [&](const View& view) { return view.strides[axis]; });
  }

  const auto fills_rows = [&](const Result& result) {
    if (result.array == no_array) {
      return true;
    }
    const std::int64_t row = program.arrays[result.array].row;
    const auto along = std::ranges::find(result.strides, 1);
    if (row <= 1 || along == result.strides.end() ||
        operation.shape[along - result.strides.begin()] != row) {
      return false;
    }
    nest.padded_row = memory.padded(result.array, row);
    return nest.padded_row > row;
  };
  nest.padded_row = std::ranges::all_of(operation.results, fills_rows) ? nest.padded_row : 0;
  return nest;
}

template struct Binding<float>;
template struct Binding<double>;

namespace {

template <class T>
void bind_one(const Operation& operation, const Binding<T>& binding, Instructions<T>& bound) {
  switch (operation.kind) {
    case Operation::Kind::sum: {
      const Result& result = operation.results[0];
      if (!binding.sums_into(result, operation)) {
        return bound.push_back(
            bind_copy<T>(binding.nest(operation), 0, 1, result.write, binding.width()));
      }
      return bind_contraction(operation, binding, bound);
    }
    case Operation::Kind::product:
      return bind_contraction(operation, binding, bound);
    case Operation::Kind::maximum:
    case Operation::Kind::maximum_gradient:
    case Operation::Kind::gather:
    case Operation::Kind::scatter:
      return bound.push_back(bind_selection(operation, binding));
    case Operation::Kind::map:
    case Operation::Kind::map_gradient:
      return bound.push_back(bind_map(operation, binding));
    case Operation::Kind::funnel_gradient:
      return bound.push_back(bind_funnel_gradient(operation, binding));
    default:
      return bound.push_back(bind_elementwise(operation, binding));
  }
}

template <class T>
std::unique_ptr<Instruction<T>> bind_scan(Instructions<T> step, std::ptrdiff_t length,
                                          bool backwards) {
  return instruction<T>([step = std::move(step), length, backwards](Context<T>& context) {
    for (std::ptrdiff_t done = 0; done < length; ++done) {
      context.time = backwards ? length - 1 - done : done;
      for (const auto& next : step) {
        next->run(context);
      }
    }
  });
}

}  // namespace

template <class T>
Instructions<T> bind_all(const std::vector<Operation>& operations, const Binding<T>& binding) {
  Instructions<T> bound;
  for (auto next = operations.begin(); next != operations.end();) {
    if (auto funnel = next->starts_funnel ? bind_funnel(&*next, binding) : nullptr) {
      bound.push_back(std::move(funnel));
      next += 3;
    } else if (next->scan == 0) {
      bind_one(*next++, binding, bound);
    } else {
      const Operation& first = *next;
      Instructions<T> step;
      while (next != operations.end() && next->scan == first.scan) {
        bind_one(*next++, binding, step);
      }
      bound.push_back(
          bind_scan(std::move(step), first.shape[0], &operations != &binding.program.forward));
    }
  }
  return bound;
}
template Instructions<float> bind_all(const std::vector<Operation>&, const Binding<float>&);
template Instructions<double> bind_all(const std::vector<Operation>&, const Binding<double>&);

}  // namespace trellis
