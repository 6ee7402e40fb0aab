// The tensor operations that compute. Their derivatives are in differentiate.cpp.
#include <algorithm>
#include <span>

#include <fmt/format.h>

#include <trellis/error.hpp>

#include "graph/graph.hpp"

namespace trellis {
namespace {

/// `x` with `count` more axes of size 1 before axis `place`.
Tensor with_axes(Tensor x, int place, int count) {
  x.shape.insert(x.shape.begin() + place, count, 1);
  x.view.strides.insert(x.view.strides.begin() + place, count, 0);
  return x;
}

std::vector<Tensor> broadcast_together(std::vector<Tensor> tensors) {
  Shape shape;
  for (const Tensor& x : tensors) {
    shape.insert(shape.begin(), std::max(x.shape.size(), shape.size()) - shape.size(), 1);
    std::transform(x.shape.rbegin(), x.shape.rend(), shape.rbegin(), shape.rbegin(),
                   [](std::int64_t size, std::int64_t known) { return known == 1 ? size : known; });
  }
  for (Tensor& x : tensors) {
    x = broadcast(x, shape);
  }
  return tensors;
}

/// Multiplies, and sums over the last `depth` axes, which the result lacks.
Tensor contract(std::vector<Tensor> factors, int depth) {
  std::vector<int> summed;
  for (int axis = -depth; axis < 0; ++axis) {
    summed.push_back(axis);
  }
  Graph& graph = *factors[0].graph;
  Tensor result =
      graph.note({Operation::Kind::product}, broadcast_together(std::move(factors)), summed);
  result.shape.resize(result.shape.size() - depth);
  result.view.strides.resize(result.shape.size());
  graph.arrays[result.view.array].row = result.shape.back();
  return result;
}

}  // namespace

Tensor linear(const Tensor& x, const Tensor& weight, const std::optional<Tensor>& bias) {
  const int depth = weight.rank() - 1;
  if (depth < 1 || x.rank() < depth ||
      !std::equal(weight.shape.begin() + 1, weight.shape.end(), x.shape.end() - depth)) {
    throw InputError(fmt::format("weights of shape {} cannot take an input of shape {}",
                                 shape_text(weight.shape), shape_text(x.shape)));
  }
  std::vector factors{with_axes(x, x.rank() - depth, 1), weight};
  if (bias) {
    factors.push_back(with_axes(*bias, bias->rank(), depth));
  }
  return contract(std::move(factors), depth);
}

Tensor matmul(const Tensor& left, const Tensor& right) {
  if (left.rank() < 2 || right.rank() < 2 || left.size(-1) != right.size(-2)) {
    throw InputError(fmt::format("matrices of shapes {} and {} cannot be multiplied",
                                 shape_text(left.shape), shape_text(right.shape)));
  }
  return contract(
      {with_axes(left, left.rank() - 1, 1), with_axes(transpose(right), right.rank() - 2, 1)}, 1);
}

Tensor sum(const Tensor& x, const std::vector<int>& axes) {
  return x.graph->note({Operation::Kind::sum}, {x}, axes);
}

Tensor mean(const Tensor& x, const std::vector<int>& axes) {
  double count = 1;
  for (const int axis : axes) {
    count *= x.size(axis);
  }
  const Tensor share = x.graph->add(
      {.place = Array::Place::constant, .scope = Array::Scope::weights, .values = {1 / count}}, {});
  return x.graph->note({Operation::Kind::product}, {x, broadcast(share, x.shape)}, axes);
}

Tensor maximum(const Tensor& x, const std::vector<int>& axes) {
  const bool is_shared_by_steps = x.graph->open_scan != 0 && x.time_stride == 0;
  return x.graph->note({Operation::Kind::maximum}, {is_shared_by_steps ? copy(x) : x}, axes);
}

Tensor batch_sum(const Tensor& x, const std::vector<int>& axes) {
  if (x.graph->open_scan != 0) {
    throw InputError("a sum over the batch cannot be taken inside a scan");
  }
  Tensor total = sum(x, axes);
  x.graph->operations.back().over_samples = true;
  x.graph->arrays[total.view.array].scope = Array::Scope::batch;
  return total;
}

Tensor gather(const Tensor& table, const Tensor& indices) {
  if (table.rank() != 2 || table.graph->open_scan != 0 ||
      table.graph->arrays[table.view.array].scope != Array::Scope::weights) {
    throw InputError("gather takes the rows of a matrix of weights, outside any scan");
  }
  const Shape space{elements(indices.shape), table.size(0), table.size(1)};
  const Tensor chosen = detach(reshape(indices, {space[0], 1, 1}));
  Shape shape = indices.shape;
  shape.push_back(table.size(1));
  return reshape(table.graph->note({Operation::Kind::gather},
                                   {broadcast(whole(table), space), broadcast(chosen, space)}, {1}),
                 shape);
}

Tensor map_formula(std::shared_ptr<const MapFormula> formula, std::vector<Tensor> arguments) {
  for (Tensor& x : arguments) {
    // A formula's loop reads neighbours, and writes each element's gradient in one place.
    const auto last =
        std::find_if(x.shape.rbegin(), x.shape.rend(), [](auto size) { return size > 1; });
    const bool is_scattered =
        last != x.shape.rend() && x.view.strides.rbegin()[last - x.shape.rbegin()] != 1;
    x = is_scattered || overlaps(x.view, x.shape) ? copy(x) : x;
  }
  Graph& graph = *arguments.at(0).graph;
  return graph.note({.kind = Operation::Kind::map, .formula = std::move(formula)},
                    broadcast_together(std::move(arguments)));
}

/// Each part of the state has one array with a place for the zeros and for every step. A step reads
/// one place and writes the next.
std::vector<Tensor> scan(const Tensor& x, const std::vector<Shape>& state, const ScanStep& step) {
  Graph& graph = *x.graph;
  if (graph.open_scan != 0) {
    throw InputError("a scan cannot hold another");
  }
  const std::int64_t length = x.size(0);
  const auto in_steps = [](Tensor all) {
    all.time_stride = all.view.strides[0];
    all.shape.erase(all.shape.begin());
    all.view.strides.erase(all.view.strides.begin());
    return all;
  };
  std::vector<Tensor> before;
  std::vector<Tensor> after;
  for (Shape shape : state) {
    shape.insert(shape.begin(), length + 1);
    const Tensor all = graph.add({.needs_gradient = true, .keeps_zeros = true}, shape);
    before.push_back(in_steps(all));
    after.push_back(slice(all, 0, 1, length));
  }
  const std::size_t first_array = graph.arrays.size();
  const std::size_t first_operation = graph.operations.size();
  graph.open_scan = first_operation + 1;
  graph.scan_length = length;
  const std::vector<Tensor> next = step(in_steps(x), before);
  for (std::size_t part = 0; part < state.size(); ++part) {
    const Tensor place = in_steps(after[part]);
    if (next.size() != state.size() || next[part].shape != place.shape) {
      throw InputError("the step of a scan must return a state like the one that it is given");
    }
    const View& made = next[part].view;
    const auto is_made = [&](const Tensor& other) { return other.view.array == made.array; };
    if (made.array < first_array || next[part].time_stride == 0 || made.is_detached ||
        !is_whole(made, place.shape, next[part].time_stride) ||
        std::ranges::count_if(next, is_made) > 1) {
      graph.note({Operation::Kind::sum}, {next[part]}, place);
      continue;
    }
    // Whatever made the new state writes it in its place, which spares a copy at every step.
    const auto redirect = [&](View& view) {
      if (view.array == made.array) {
        view.array = place.view.array;
        view.offset += place.view.offset;
      }
    };
    for (Operation& operation : std::span(graph.operations).subspan(first_operation)) {
      std::ranges::for_each(operation.inputs, redirect);
      std::ranges::for_each(operation.results, redirect);
    }
  }
  graph.open_scan = 0;
  return after;
}

}  // namespace trellis
