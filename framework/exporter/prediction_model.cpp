#include "exporter/prediction_model.hpp"

#include <cmath>

#include "exporter/description.hpp"
#include "exporter/onnx_formula.hpp"
#include "exporter/onnx_inputs.hpp"
#include "exporter/onnx_network.hpp"
#include "exporter/output_function.hpp"

namespace trellis::exporter {
namespace {

/// `x` has the outputs at one position along its last axis.
Value apply_output_function(OnnxGraph& graph, const OutputFunction& function, const Value& x) {
  using Form = OutputFunction::Form;
  if (function.form != Form::other) {
    return function.form == Form::identity
               ? x
               : graph.map(function.form == Form::sigmoid ? "Sigmoid" : "Softmax", {x});
  }
  const std::size_t last = x.shape.size() - 1;
  std::vector<Value> columns;
  for (std::int64_t column = 0; column < x.shape[last]; ++column) {
    columns.push_back(graph.slice(x, last, column, 1));
  }
  const Shape shape = columns[0].shape;
  columns = apply_formula(graph, function.formula, columns);
  for (Value& column : columns) {
    column = graph.expand(column, shape, true);
  }
  return graph.concatenate(columns, last);
}

/// A run's outputs in the targets' units.
Value apply_run(OnnxGraph& graph, const StoredRun& run, Value x, const std::string& prefix) {
  const TrainedNetwork network(run);
  const auto stored = [&](const char* name, const std::vector<double>& values, const Value& like) {
    return graph.numbers(prefix + name, values, like.shape);
  };
  graph.set_scope(prefix);
  const Data<double>& data = run.data;
  if (!data.input_fill.empty() || network.takes_tokens) {  // an unanswered row is no bad token
    const Value fill =
        data.input_fill.empty() ? graph.number(0) : stored("input_fill", data.input_fill, x);
    x = graph.map("Where", {graph.map("IsNaN", {x}), fill, x});
  }
  if (const auto& [offset, scale] = data.input_scaling; !offset.empty()) {
    x = graph.map("Sub", {x, stored("input_offset", offset, x)});
    x = graph.map("Div", {x, stored("input_scale", scale, x)});
  }
  x = apply_network(graph, network, x, prefix).as(output_shape(network.schema()));
  graph.set_scope(prefix);
  x = apply_output_function(graph, OutputFunction(network), x);
  if (const auto& [offset, scale] = data.target_scaling; !offset.empty()) {
    x = graph.map("Mul", {x, stored("target_scale", scale, x)});
    x = graph.map("Add", {x, stored("target_offset", offset, x)});
  }
  return x;
}

/// Where a sample is unanswered, `instead` of its `answer`.
Value unless_unanswered(OnnxGraph& graph, const EncodedInputs& inputs, const Value& answer,
                        const Value& instead) {
  return inputs.is_unanswered
             ? graph.map("Where",
                         {inputs.is_unanswered->as(Shape(answer.shape.size(), 1)), instead, answer})
             : answer;
}

/// The names of the outputs that are labels, for each target; empty where it has none.
Words reserve_labels(OnnxGraph& graph, const Schema& schema) {
  Words names;
  for (const Column& target : schema.targets) {
    const bool has_label = !target.categories.empty() || !schema.two_values.empty();
    names.push_back(has_label ? graph.reserve_name(
                                    schema.targets.size() == 1 ? "label" : "label." + target.name)
                              : "");
  }
  return names;
}

void add_labels(OnnxGraph& graph, const Schema& schema, const Words& names,
                const EncodedInputs& inputs, const Value& outputs) {
  const std::size_t last = outputs.shape.size() - 1;
  const Shape shape(outputs.shape.begin(), outputs.shape.end() - 1);
  std::int64_t first = 0;
  for (std::size_t index = 0; index < names.size(); first += schema.targets[index++].width()) {
    if (names[index].empty()) {
      continue;
    }
    Words labels = schema.targets[index].categories;
    const Value scores = graph.slice(outputs, last, first, schema.targets[index].width());
    if (labels.empty()) {
      const auto& two = schema.two_values;
      const Value is_low =
          graph.map("Less", {scores.as(shape), graph.number((two[0] + two[1]) / 2)});
      const Value label = graph.map("Where", {is_low, graph.number(two[0]), graph.number(two[1])});
      graph.output(names[index], unless_unanswered(graph, inputs, label, graph.number(NAN)));
      continue;
    }
    const Value highest = graph.node("ArgMax", {scores}, shape, {{"axis", -1}, {"keepdims", 0}});
    const Value none = graph.cast(graph.number(labels.size()), Element::integer);
    const Value chosen = unless_unanswered(graph, inputs, highest, none);
    labels.emplace_back();
    graph.output(names[index], graph.node("Gather", {graph.texts(labels), chosen}, shape),
                 Element::text);
  }
}

}  // namespace

void write_onnx(const Ensemble& runs, std::size_t real_bytes, std::ostream& file) {
  const Schema& schema = runs.front().network.schema;
  OnnxGraph graph(real_bytes);
  const std::string output = graph.reserve_name("outputs");
  const Words labels = reserve_labels(graph, schema);
  const EncodedInputs inputs(graph, runs.front());

  Words ids;
  Value total;
  for (const StoredRun& run : runs) {
    const Value answer = apply_run(graph, run, inputs.numbers, runs.size() > 1 ? run.id + '/' : "");
    graph.set_scope("");
    total = ids.empty() ? answer : graph.map("Add", {total, answer});
    ids.push_back(run.id);
  }
  const Value mean = runs.size() > 1 ? graph.map("Div", {total, graph.number(runs.size())}) : total;
  graph.output(output, unless_unanswered(graph, inputs, mean, graph.number(NAN)));
  add_labels(graph, schema, labels, inputs, mean);
  graph.describe("outputs", json_text(encoded_names(schema.targets)));
  graph.describe("runs", json_text(ids));
  graph.write(file);
}

}  // namespace trellis::exporter
