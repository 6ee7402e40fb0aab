#include <algorithm>

#include "graph/program.hpp"

namespace trellis {
namespace {

/// Gives each activation an array that it may overwrite: its input's, if nothing else reads that.
void activate_in_place(Program& program) {
  const std::vector<std::size_t> readers = count_readers(program);
  std::vector<Operation> operations;
  for (Operation& operation : program.forward) {
    if (operation.kind == Operation::Kind::activate) {
      View& input = operation.inputs[0];
      const View result = operation.results[0];
      const Array& read = program.arrays[input.array];
      if (read.place != Array::Place::work || read.keeps_zeros || readers[input.array] > 1 ||
          input.is_detached || !is_whole(input, operation.shape, read.size)) {
        const View own{program.arrays.size(), 0, result.strides};
        program.arrays.push_back(program.arrays[result.array]);
        operations.push_back(
            {Operation::Kind::sum, operation.shape, {input}, {{own}}, operation.over_samples});
        input = own;
      }
      program.arrays[result.array].replaces = input.array;
    }
    operations.push_back(std::move(operation));
  }
  program.forward = std::move(operations);
}

/// Whether every axis of a view runs either along the array's rows or across them.
bool respects_rows(const View& view, const Shape& shape, std::int64_t row) {
  std::int64_t lowest = view.offset % row;
  std::int64_t highest = lowest;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (const std::int64_t stride = view.strides[axis]; stride % row != 0) {
      (stride < 0 ? lowest : highest) += stride * (shape[axis] - 1);
    }
  }
  return lowest >= 0 && highest < row;
}

void keep_rows_that_may_be_padded(Program& program) {
  std::vector<Array>& arrays = program.arrays;
  arrays[program.output].row = 0;
  for (const Operation& operation : program.forward) {
    const auto check = [&](const View& view) {
      std::int64_t& row = arrays[view.array].row;
      row = row > 1 && respects_rows(view, operation.shape, row) ? row : 0;
    };
    std::ranges::for_each(operation.inputs, check);
    std::ranges::for_each(operation.results, check);
  }
  // Arrays in the same memory must agree.
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (Array& array : arrays) {
      if (array.replaces && array.row != arrays[*array.replaces].row) {
        array.row = arrays[*array.replaces].row = 0;
        has_changed = true;
      }
    }
  }
}

/// Whether it is a plain layer on a flat input, with weights of its own.
bool is_dense(const Operation& operation, const Program& program,
              const std::vector<std::size_t>& readers) {
  if (operation.kind != Operation::Kind::product || operation.shape.size() != 2 ||
      operation.scan != 0) {
    return false;
  }
  const auto is_all_of = [&](const View& view, const Shape& shape, const Shape& strides) {
    return !view.is_detached &&
           is_whole({0, view.offset, strides}, shape, program.arrays[view.array].size);
  };
  const auto is_own = [&](const View& view) {
    return program.arrays[view.array].place == Array::Place::weights && readers[view.array] == 1;
  };
  const Shape& shape = operation.shape;
  const View& input = operation.inputs[0];
  const View& matrix = operation.inputs[1];
  const View& last = operation.inputs.back();
  return program.arrays[input.array].scope == Array::Scope::sample &&
         is_all_of(input, {shape[1]}, {input.strides[1]}) && is_own(matrix) &&
         is_all_of(matrix, {shape[1], shape[0]}, {matrix.strides[1], matrix.strides[0]}) &&
         (&last == &matrix || (is_own(last) && is_all_of(last, {shape[0]}, {last.strides[0]})));
}

/// Two layers with nothing between them make a funnel too, once they have the `identity` back.
void restore_identity(Program& program, const ActivationPlugin* identity) {
  const std::vector<std::size_t> readers = count_readers(program);
  const auto is_linear_funnel = [&](const Operation& hidden, const Operation& output) {
    return is_dense(hidden, program, readers) && is_dense(output, program, readers) &&
           output.shape[0] == 1 && output.inputs[0].array == hidden.results[0].array &&
           readers[output.inputs[0].array] == 1;
  };
  const auto hidden = std::ranges::adjacent_find(program.forward, is_linear_funnel);
  if (hidden != program.forward.end()) {
    const View units{hidden->results[0].array, 0, {1}};
    const View same{hidden[1].inputs[0].array = program.arrays.size(), 0, {1}};
    program.arrays.push_back(program.arrays[units.array]);
    program.forward.insert(hidden + 1, {.kind = Operation::Kind::activate,
                                        .shape = {hidden->shape[0]},
                                        .inputs = {units},
                                        .results = {{same}},
                                        .activation = identity,
                                        .key = "identity"});
  }
}

void find_funnels(Program& program) {
  const std::vector<std::size_t> readers = count_readers(program);
  for (std::size_t first = 0; first + 2 < program.forward.size(); ++first) {
    Operation& hidden = program.forward[first];
    const Operation& activation = program.forward[first + 1];
    Operation& output = program.forward[first + 2];
    const std::size_t units = activation.results[0].array;
    hidden.starts_funnel = activation.kind == Operation::Kind::activate &&
                           is_dense(hidden, program, readers) &&
                           is_dense(output, program, readers) && output.shape[0] == 1 &&
                           output.inputs[0].array == units && readers[units] == 1 &&
                           program.arrays[units].row == hidden.shape[0] &&
                           program.arrays[units].replaces == hidden.results[0].array;
    for (Operation* layer : {&hidden, &output}) {
      if (hidden.starts_funnel && layer->inputs.size() == 2) {  // its loops always add a bias
        layer->inputs.push_back({program.arrays.size(), 0, {1, 0}});
        program.arrays.push_back({.scope = Array::Scope::weights, .size = layer->shape[0]});
      }
    }
    first += hidden.starts_funnel ? 2 : 0;
  }
}

}  // namespace

std::vector<std::size_t> count_readers(const Program& program) {
  std::vector<std::size_t> readers(program.arrays.size());
  for (const Operation& operation : program.forward) {
    for (const View& input : operation.inputs) {
      ++readers[input.array];
    }
  }
  return readers;
}

Program simplify(Graph graph) {
  Program program{std::move(graph.arrays), std::move(graph.operations), {}, {}, graph.output};
  if (graph.identity != nullptr) {
    restore_identity(program, graph.identity);
  }
  activate_in_place(program);
  keep_rows_that_may_be_padded(program);
  find_funnels(program);
  return program;
}

}  // namespace trellis
