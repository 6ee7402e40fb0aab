#include "exporter/onnx_arrays.hpp"

#include <algorithm>
#include <cmath>

namespace trellis::exporter {
namespace {

/// What `operation` writes, from `value`. A step's own place in its array starts at `first`.
Piece piece_of(OnnxGraph& graph, const Operation& operation, const Value& value,
               std::int64_t first = 0) {
  const Result& result = operation.results[0];
  const Shape shape = own_shape(result, operation.shape);
  const std::ptrdiff_t time = operation.scan != 0 ? 1 : 0;
  return {graph.expand(value, along(shape, result_axes(operation)), false)
              .as({shape.begin() + time, shape.end()}),
          result.offset - first,
          {result.strides.begin() + time, result.strides.end()}};
}

}  // namespace

Shape result_axes(const Operation& operation, bool summed) {
  Shape axes;
  for (std::int64_t axis = operation.scan != 0 ? 1 : 0; axis < std::ssize(operation.shape);
       ++axis) {
    if (operation.shape[axis] > 1 && (operation.results[0].strides[axis] == 0) == summed) {
      axes.push_back(axis);
    }
  }
  return axes;
}

Shape along(const Shape& values, const Shape& axes) {
  Shape chosen(axes.size());
  std::ranges::transform(axes, chosen.begin(), [&](std::int64_t axis) { return values[axis]; });
  return chosen;
}

NetworkArrays::NetworkArrays(OnnxGraph& graph, const TrainedNetwork& network, Value inputs,
                             std::string prefix)
    : graph_(&graph), network_(&network), inputs_(std::move(inputs)), prefix_(std::move(prefix)) {}

std::optional<double> NetworkArrays::known_number(const View& view) const {
  const Array& array = network_->graph.arrays[view.array];
  if (array.place == Array::Place::argument) {
    return network_->problem.settings.real_or(array.key, NAN);
  }
  if (array.place == Array::Place::constant && array.size == 1) {
    return array.values[0];
  }
  const auto found = known_numbers_.find(view.array);
  return found == known_numbers_.end() ? std::nullopt : std::optional(found->second);
}

void NetworkArrays::set_known_number(const Operation& operation, double number) {
  const std::size_t array = operation.results[0].array;
  if (network_->graph.arrays[array].size == 1) {
    known_numbers_[array] = number;
  }
}

Value NetworkArrays::stored_value(const Array& array) {
  const auto tensor_among = [&](const auto& tensors) -> const DeclaredTensor& {
    return *std::ranges::find(tensors, std::size_t(array.offset), &DeclaredTensor::offset);
  };
  switch (array.place) {
    case Array::Place::inputs:
      return inputs_;
    case Array::Place::constant:
      return graph_->numbers("constant", array.values, {array.size});
    case Array::Place::state: {
      const DeclaredTensor& tensor = tensor_among(network_->state);
      return graph_->numbers(prefix_ + tensor.name, network_->state_of(tensor), {array.size});
    }
    case Array::Place::weights: {
      const DeclaredTensor& tensor = tensor_among(network_->weights);
      const std::span<const double> stored = network_->weights_of(tensor);
      const std::size_t outputs = tensor.role == DeclaredTensor::matrix ? tensor.shape[0] : 1;
      const Layer matrix{0, tensor.size / outputs, outputs};
      std::vector<double> packed(tensor.size);
      for_each_stored_weight({&matrix, 1}, tensor.size,
                             [&](std::size_t from, std::size_t to) { packed[to] = stored[from]; });
      return graph_->numbers(prefix_ + tensor.name, packed, {array.size});
    }
    default:
      throw InputError("it uses a tensor from inside an earlier scan");
  }
}

Value NetworkArrays::read(const View& view, const Shape& shape, const Shape& axes) {
  if (const std::optional<double> number = known_number(view)) {
    return graph_->number(*number, axes.size());
  }
  const Array& array = network_->graph.arrays[view.array];
  if (!pieces_.contains(view.array)) {
    set(view.array, stored_value(array), 0);
  }
  const std::int64_t first = first_elements_[view.array];
  return read_view(*graph_, assemble(*graph_, pieces_[view.array], array.size - first),
                   view.offset - first, along(view.strides, axes), along(shape, axes));
}

void NetworkArrays::write(const Operation& operation, const Value& value) {
  pieces_[operation.results[0].array].push_back(piece_of(*graph_, operation, value));
}

void NetworkArrays::set(std::size_t array, const Value& value, std::int64_t first) {
  pieces_[array] = {{value}};
  first_elements_[array] = first;
}

ScanArrays::ScanArrays(NetworkArrays& outer, const Graph& network,
                       std::span<const Operation> operations)
    : outer_(&outer), body_(OnnxGraph::inside(outer.graph())), length_(operations[0].shape[0]) {
  for (const Operation& operation : operations) {
    stepped_[operation.results[0].array].size = operation.results[0].strides[0];
  }
  for (auto& [array, stepped] : stepped_) {
    if (network.arrays[array].size > length_ * stepped.size) {
      stepped.before = body_.input({body_.reserve_name("state"), {stepped.size}, true});
    }
  }
}

Value ScanArrays::step_of(const Value& sequence) {
  sequences_.push_back(sequence);
  return body_.input({body_.reserve_name("step"),
                      {sequence.shape.begin() + 1, sequence.shape.end()},
                      sequence.has_batch});
}

Value ScanArrays::read(const View& view, const Shape& shape, const Shape& axes) {
  const auto found = stepped_.find(view.array);
  if (found == stepped_.end()) {
    if (view.strides[0] == 0) {
      return outer_->read(view, shape, axes);
    }
    Shape with_time = axes;
    with_time.insert(with_time.begin(), 0);
    return step_of(outer_->read(view, shape, with_time));
  }
  const auto& [size, before, pieces] = found->second;
  return read_view(body_, before && view.offset < size ? *before : assemble(body_, pieces, size),
                   view.offset % size, along(view.strides, axes), along(shape, axes));
}

void ScanArrays::write(const Operation& operation, const Value& value) {
  auto& [size, before, pieces] = stepped_.at(operation.results[0].array);
  pieces.push_back(piece_of(body_, operation, value, before ? size : 0));
}

void ScanArrays::close() {
  OnnxGraph& graph = outer_->graph();
  if (sequences_.empty()) {  // ONNX takes the number of steps from a sequence
    step_of(graph.expand(graph.number(0, 1), {length_}, false));
  }
  std::erase_if(stepped_, [](const auto& entry) { return !entry.second.before; });
  std::vector<Value> zeros;
  for (const char* use : {"next_state", "kept_state"}) {
    for (const auto& [array, state] : stepped_) {
      const Value next = assemble(body_, state.pieces, state.size).as({state.size});
      body_.output(body_.reserve_name(use), body_.expand(next, next.shape, true));
    }
  }
  zeros.reserve(stepped_.size());
  for (const auto& [array, state] : stepped_) {
    zeros.push_back(graph.expand(graph.number(0), {state.size}, true));
  }
  const std::vector<Value> states = graph.scan(std::move(body_), zeros, sequences_);
  auto next = states.begin();
  for (const auto& [array, state] : stepped_) {
    outer_->set(array, *next++, state.size);
  }
}

}  // namespace trellis::exporter
