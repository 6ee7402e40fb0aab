// Each operation of a tensor graph as ONNX nodes.
#include "exporter/onnx_network.hpp"

#include <algorithm>
#include <numeric>

#include "exporter/onnx_arrays.hpp"
#include "exporter/onnx_formula.hpp"

namespace trellis::exporter {
namespace {

Shape joined(std::initializer_list<Shape> parts) {
  Shape all;
  for (const Shape& part : parts) {
    all.insert(all.end(), part.begin(), part.end());
  }
  return all;
}

class OperationWriter {
 public:
  OperationWriter(const Operation& operation, ArrayValues& arrays)
      : operation_(&operation),
        arrays_(&arrays),
        graph_(&arrays.graph()),
        kept_(result_axes(operation)),
        summed_(result_axes(operation, true)) {}

  Value reduction(const char* type) { return reduce(type, read(0, joined({kept_, summed_}))); }

  Value product() {
    const auto is_in_both = [&](std::int64_t axis) { return varies(0, axis) && varies(1, axis); };
    const Shape all = joined({kept_, summed_});
    const Value total = std::ranges::all_of(summed_, is_in_both)
                            ? matrix_product()
                            : reduce("ReduceSum", graph_->map("Mul", {read(0, all), read(1, all)}));
    return operation_->inputs.size() == 2 ? total : graph_->map("Add", {total, read(2, kept_)});
  }

  Value formula(const TracedFormula& traced) {
    const std::vector<bool> is_needed = traced.trace.needed_by(traced.results);
    std::vector<Value> arguments;
    for (std::size_t input = 0; input < traced.arity; ++input) {
      arguments.push_back(is_needed[input] ? read(input, kept_) : Value{});
    }
    const Value result = apply_formula(*graph_, traced, std::move(arguments))[0];
    return result.shape.empty() ? result.as(Shape(kept_.size(), 1)) : result;
  }

  /// A token that is not in the table is an error, as in `predict`. ONNX would round it, or count
  /// from the back, so it becomes the first that is too large.
  Value table_rows() {
    OnnxGraph& graph = *graph_;
    const Shape& shape = operation_->shape;
    const Value token = read(1, {0});
    const Value is_token =
        graph.map("Equal", {token, graph.map("Floor", {graph.map("Abs", {token})})});
    const Value row = graph.map("Where", {is_token, token, graph.number(shape[1])});
    return graph
        .node("Gather", {read(0, {1, 2}), graph.cast(row, Element::integer)}, {shape[0], shape[2]})
        .as(along(shape, kept_));
  }

 private:
  [[nodiscard]] bool varies(std::size_t input, std::int64_t axis) const {
    return operation_->inputs[input].strides[axis] != 0;
  }
  Value read(std::size_t input, const Shape& axes) {
    return arrays_->read(operation_->inputs[input], operation_->shape, axes);
  }

  /// Of a value whose last axes are the summed ones.
  Value reduce(const char* type, const Value& x) {
    Shape axes(summed_.size());
    std::iota(axes.begin(), axes.end(), kept_.size());
    return graph_->reduce(type, x, axes);
  }

  Value matrix_product() {
    Shape shared;
    Shape rows;
    Shape columns;
    for (const std::int64_t axis : kept_) {
      (!varies(1, axis) ? rows : varies(0, axis) ? shared : columns).push_back(axis);
    }
    const Shape& shape = operation_->shape;
    const auto size = [&](const Shape& axes) { return elements(along(shape, axes)); };
    const Value left = read(0, joined({shared, rows, summed_}));
    const Value right = read(1, joined({shared, summed_, columns}));
    const std::int64_t depth = size(summed_);
    // The left factor has size 1 on an axis that only the bias has.
    const Shape leading(left.shape.begin(), left.shape.end() - std::ssize(summed_));
    const std::int64_t stacked = size(shared);
    const Value total =
        shared.empty() && !right.has_batch
            ? graph_->matmul(left.as(joined({leading, {depth}})), right.as({depth, size(columns)}))
            : graph_->matmul(left.as({stacked, elements(leading) / stacked, depth}),
                             right.as({stacked, depth, size(columns)}));
    return sort_axes(*graph_, total.as(joined({leading, along(shape, columns)})),
                     joined({shared, rows, columns}));
  }

  const Operation* operation_;
  ArrayValues* arrays_;
  OnnxGraph* graph_;
  /// The axes on which the result varies, and the others.
  Shape kept_;
  Shape summed_;
};

class NetworkWriter {
 public:
  NetworkWriter(OnnxGraph& graph, const TrainedNetwork& network, const Value& inputs,
                const std::string& prefix)
      : network_(&network), prefix_(prefix), outer_(graph, network, inputs, prefix) {}

  Value write_all() {
    const Graph& graph = network_->graph;
    for (auto first = graph.operations.begin(); first != graph.operations.end();) {
      if (first->scan == 0) {
        write(*first++, outer_);
        continue;
      }
      const auto end = std::find_if(first, graph.operations.end(), [&](const Operation& next) {
        return next.scan != first->scan;
      });
      ScanArrays inner(outer_, graph, {first, end});
      for (; first != end; ++first) {
        write(*first, inner);
      }
      inner.close();
    }
    const Shape shape{graph.arrays[graph.output].size};
    return outer_.graph().expand(outer_.read({graph.output, 0, {1}}, shape, {0}), shape, true);
  }

 private:
  void write(const Operation& operation, ArrayValues& arrays) {
    const NetworkLayer& layer = network_->layer_of(operation);
    const Kind kind = network_->kind_of(layer);
    arrays.graph().set_scope(kind == Kind::model
                                 ? prefix_
                                 : fmt::format("{}{}.{}/", prefix_, layer.position, layer.name));
    const auto name = [&] { return fmt::format("the {} '{}'", kind_name(kind), layer.name); };
    try {
      arrays.write(operation, value_of(operation, OperationWriter(operation, arrays)));
    } catch (const Untraceable&) {
      throw untraceable(name());
    } catch (const InputError& error) {
      throw InputError(fmt::format("{} cannot be exported: {}", name(), error.what()));
    }
  }

  Value value_of(const Operation& operation, OperationWriter writer) {
    if (network_->graph.arrays[operation.results[0].array].scope == Array::Scope::batch) {
      throw InputError("it sums over the batch when it predicts");
    }
    switch (operation.kind) {
      case Operation::Kind::product:
        return writer.product();
      case Operation::Kind::sum:
        return writer.reduction("ReduceSum");
      case Operation::Kind::maximum:
        return writer.reduction("ReduceMax");
      case Operation::Kind::gather:
        return writer.table_rows();
      case Operation::Kind::activate:
        return writer.formula({*operation.activation, network_->pack().under(operation.key)});
      case Operation::Kind::map: {
        std::vector<std::optional<double>> known;
        known.reserve(operation.inputs.size());
        for (const View& input : operation.inputs) {
          known.push_back(outer_.known_number(input));
        }
        const TracedFormula traced(*operation.formula, known);
        if (traced.results[0].trace == nullptr && operation.scan == 0) {
          outer_.set_known_number(operation, traced.results[0].number);
        }
        return writer.formula(traced);
      }
      default:
        throw std::logic_error("a network that predicts has no such operation");
    }
  }

  const TrainedNetwork* network_;
  std::string prefix_;
  NetworkArrays outer_;
};

}  // namespace

Value apply_network(OnnxGraph& graph, const TrainedNetwork& network, const Value& inputs,
                    const std::string& prefix) {
  return NetworkWriter(graph, network, inputs, prefix).write_all();
}

}  // namespace trellis::exporter
