// The only file that knows the ONNX library's classes.
#include "exporter/onnx_graph.hpp"

#include <algorithm>
#include <numeric>
#include <optional>
#include <ostream>
#include <set>

#include <fmt/format.h>
#include <onnx/onnx_pb.h>

#include "exporter/exporter.hpp"

namespace trellis::exporter {
namespace {

// Those of ONNX 1.12.
constexpr int ir_version = 8;
constexpr int standard_opset = 17;
constexpr int machine_learning_opset = 3;
constexpr const char* machine_learning_domain = "ai.onnx.ml";

template <class Number>
void set_raw_data(onnx::TensorProto& tensor, const auto& values) {
  std::string& bytes = *tensor.mutable_raw_data();
  bytes.resize(values.size() * sizeof(Number));
  std::ranges::copy(values, reinterpret_cast<Number*>(bytes.data()));
}

}  // namespace

Shape Value::for_all_axes(std::int64_t for_batch, Shape along) const {
  along.insert(along.begin(), has_batch ? 1 : 0, for_batch);
  return along;
}

struct OnnxGraph::Model {
  [[nodiscard]] onnx::TensorProto::DataType type_of(Element element) const {
    using Type = onnx::TensorProto;
    const std::array types{is_double ? Type::DOUBLE : Type::FLOAT, Type::INT64, Type::STRING,
                           Type::BOOL};
    return types[static_cast<std::size_t>(element)];
  }

  void declare(onnx::ValueInfoProto& declared, const Value& value, Element element) const {
    declared.set_name(value.name);
    auto& type = *declared.mutable_type()->mutable_tensor_type();
    type.set_elem_type(type_of(element));
    auto& shape = *type.mutable_shape();
    if (value.has_batch) {
      shape.add_dim()->set_dim_param("batch");
    }
    for (const std::int64_t size : value.shape) {
      shape.add_dim()->set_dim_value(size);
    }
  }

  onnx::TensorProto& add_constant(const std::string& name, Element element) {
    onnx::TensorProto& tensor = *proto.mutable_graph()->add_initializer();
    tensor.set_name(name);
    tensor.set_data_type(type_of(element));
    unused_constants[name] = &tensor;
    return tensor;
  }

  bool is_double = true;
  onnx::ModelProto proto;
  std::string scope;
  std::set<std::string> names;
  /// How often each name has been asked for again.
  std::map<std::string, std::size_t> repeats;
  /// The shape that each value was made in.
  std::map<std::string, Shape> shapes;
  /// A constant is stored in the shape of its first use.
  std::map<std::string, onnx::TensorProto*> unused_constants;
  /// By their bits and rank.
  std::map<std::pair<std::uint64_t, std::size_t>, std::string> numbers;
  std::map<Shape, std::string> integers;
  /// An input, which tells the size of the batch.
  std::optional<Value> first_input;
};

OnnxGraph::OnnxGraph(std::shared_ptr<Model> model)
    : model_(std::move(model)), graph_(std::make_unique<onnx::GraphProto>()) {}

OnnxGraph::OnnxGraph(std::size_t real_bytes) : OnnxGraph(std::make_shared<Model>()) {
  model_->is_double = real_bytes == sizeof(double);
}

OnnxGraph OnnxGraph::inside(const OnnxGraph& outer) { return OnnxGraph(outer.model_); }
OnnxGraph::OnnxGraph(OnnxGraph&& other) noexcept = default;
OnnxGraph::~OnnxGraph() = default;

bool OnnxGraph::is_double() const { return model_->is_double; }
void OnnxGraph::set_scope(std::string scope) { model_->scope = std::move(scope); }

std::string OnnxGraph::reserve_name(const std::string& wanted) {
  std::string name = wanted;
  while (!model_->names.insert(name).second) {
    name = fmt::format("{}_{}", wanted, ++model_->repeats[wanted]);
  }
  return name;
}

Value OnnxGraph::input(const Value& declared, Element element) {
  model_->declare(*graph_->add_input(), declared, element);
  model_->shapes[declared.name] = declared.shape;
  model_->first_input = model_->first_input.value_or(declared);
  return declared;
}

void OnnxGraph::output(const std::string& name, const Value& value, Element element) {
  onnx::NodeProto copy = make_node("Identity", {shaped(value)}, {});
  copy.add_output(name);
  *graph_->add_node() = std::move(copy);
  model_->declare(*graph_->add_output(), {name, value.shape, value.has_batch}, element);
}

Value OnnxGraph::number(double value, std::size_t rank) {
  std::string& name = model_->numbers[{std::bit_cast<std::uint64_t>(value), rank}];
  if (name.empty()) {
    name = numbers(fmt::format("{}", value), {&value, 1}, {}).name;
  }
  return {name, Shape(rank, 1)};
}

Value OnnxGraph::numbers(const std::string& name, std::span<const double> values, Shape shape) {
  Value made{reserve_name(name), std::move(shape)};
  onnx::TensorProto& tensor = model_->add_constant(made.name, Element::real);
  is_double() ? set_raw_data<double>(tensor, values) : set_raw_data<float>(tensor, values);
  return made;
}

Value OnnxGraph::integers(const Shape& values) {
  std::string& name = model_->integers[values];
  if (name.empty()) {
    name = reserve_name("integers");
    set_raw_data<std::int64_t>(model_->add_constant(name, Element::integer), values);
  }
  return {name, {std::ssize(values)}};
}

Value OnnxGraph::texts(const Words& values) {
  Value made{reserve_name("texts"), {std::ssize(values)}};
  model_->add_constant(made.name, Element::text)
      .mutable_string_data()
      ->Add(values.begin(), values.end());
  return made;
}

std::string OnnxGraph::shaped(const Value& value) {
  if (const auto unused = model_->unused_constants.extract(value.name)) {
    unused.mapped()->mutable_dims()->Add(value.shape.begin(), value.shape.end());
    model_->shapes[value.name] = value.shape;
  }
  if (model_->shapes.at(value.name) == value.shape) {
    return value.name;
  }
  const Value sizes = integers(value.for_all_axes(0, value.shape));  // 0 keeps the size
  return add_node("Reshape", {value.name, shaped(sizes)}, value.shape, {});
}

onnx::NodeProto OnnxGraph::make_node(const std::string& type, const Words& inputs,
                                     const Attributes& attributes) {
  onnx::NodeProto made;
  made.set_op_type(type);
  if (type == "LabelEncoder") {
    made.set_domain(machine_learning_domain);
  }
  made.mutable_input()->Add(inputs.begin(), inputs.end());
  for (const auto& [name, value] : attributes) {
    onnx::AttributeProto& attribute = *made.add_attribute();
    attribute.set_name(name);
    if (const auto* list = std::get_if<Shape>(&value)) {
      attribute.set_type(onnx::AttributeProto::INTS);
      attribute.mutable_ints()->Add(list->begin(), list->end());
    } else if (const auto* words = std::get_if<Words>(&value)) {
      attribute.set_type(onnx::AttributeProto::STRINGS);
      attribute.mutable_strings()->Add(words->begin(), words->end());
    } else {
      const auto* element = std::get_if<Element>(&value);
      attribute.set_type(onnx::AttributeProto::INT);
      attribute.set_i(element != nullptr ? std::int64_t{model_->type_of(*element)}
                                         : std::get<std::int64_t>(value));
    }
  }
  return made;
}

std::string OnnxGraph::add_node(const std::string& type, const Words& inputs, const Shape& shape,
                                const Attributes& attributes) {
  onnx::NodeProto made = make_node(type, inputs, attributes);
  std::string& result = results_[made.SerializeAsString()];
  if (result.empty()) {
    result = reserve_name(model_->scope + type);
    made.set_name(result);
    made.add_output(result);
    *graph_->add_node() = std::move(made);
    model_->shapes[result] = shape;
  }
  return result;
}

Value OnnxGraph::node(const std::string& type, const std::vector<Value>& inputs, Shape shape,
                      const Attributes& attributes) {
  Words names;
  for (const Value& each : inputs) {
    names.push_back(shaped(each));
  }
  return {add_node(type, names, shape, attributes), std::move(shape),
          std::ranges::any_of(inputs, &Value::has_batch)};
}

Value OnnxGraph::map(const std::string& type, const std::vector<Value>& inputs,
                     const Attributes& attributes) {
  Shape shape;
  for (const Value& x : inputs) {
    shape.insert(shape.begin(), std::max(x.shape.size(), shape.size()) - shape.size(), 1);
    std::transform(x.shape.rbegin(), x.shape.rend(), shape.rbegin(), shape.rbegin(),
                   std::ranges::max);
  }
  return node(type, inputs, std::move(shape), attributes);
}

std::vector<Value> OnnxGraph::scan(OnnxGraph body, const std::vector<Value>& first_state,
                                   const std::vector<Value>& sequences) {
  // Scan could take the time from another axis, but then an empty batch crashes ONNX Runtime.
  const auto swap_time_and_batch = [&](const std::string& name, const Shape& shape) {
    Shape order(shape.size() + 1);
    std::iota(order.begin(), order.end(), 0);
    std::swap(order[0], order[1]);
    return add_node("Transpose", {name}, shape, {{"perm", order}});
  };
  Words names;
  for (const Value& part : first_state) {
    names.push_back(shaped(part));
  }
  for (const Value& x : sequences) {
    names.push_back(x.has_batch ? swap_time_and_batch(shaped(x), x.shape) : shaped(x));
  }
  onnx::NodeProto made = make_node("Scan", names, {{"num_scan_inputs", std::ssize(sequences)}});
  made.set_name(reserve_name(model_->scope + "Scan"));
  body.graph_->set_name(made.name());
  onnx::AttributeProto& attribute = *made.add_attribute();
  attribute.set_name("body");
  attribute.set_type(onnx::AttributeProto::GRAPH);
  attribute.set_allocated_g(body.graph_.release());
  const std::size_t parts = first_state.size();
  for (std::size_t index = 0; index < 2 * parts; ++index) {
    made.add_output(reserve_name(model_->scope + (index < parts ? "last_state" : "states")));
  }
  const auto& outputs = (*graph_->add_node() = std::move(made)).output();
  std::vector<Value> steps = first_state;
  for (std::size_t part = 0; part < parts; ++part) {
    steps[part].shape.insert(steps[part].shape.begin(), sequences[0].shape[0]);
    steps[part].name = swap_time_and_batch(outputs[parts + part], steps[part].shape);
  }
  return steps;
}

Value OnnxGraph::transpose(const Value& x, const Shape& order) {
  Shape shape;
  Shape axes;
  for (const std::int64_t axis : order) {
    shape.push_back(x.shape[axis]);
    axes.push_back(x.axis(axis));
  }
  return std::ranges::is_sorted(order)
             ? x
             : node("Transpose", {x}, shape, {{"perm", x.for_all_axes(0, axes)}});
}

Value OnnxGraph::slice(const Value& x, std::size_t axis, std::int64_t first, std::int64_t count,
                       std::int64_t step) {
  if (count == x.shape[axis] && step == 1) {
    return x;
  }
  Shape shape = x.shape;
  shape[axis] = count;
  const std::int64_t end = first + count * step;  // a negative one would count from the back
  return node("Slice",
              {x, integers({first}), integers({end < 0 ? -x.shape[axis] - 1 : end}),
               integers({x.axis(axis)}), integers({step})},
              shape);
}

Value OnnxGraph::matmul(Value left, Value right) {
  if (right.shape.size() == 3) {  // ONNX Runtime does not broadcast a stack to an empty batch
    left = expand(left, left.shape, right.has_batch);
    right = expand(right, right.shape, left.has_batch);
  }
  // ONNX Runtime would fuse it with a transpose or a factor beside it, to a kernel that lacks
  // float64. One more axis keeps a Reshape between them.
  if (is_double()) {
    left.shape.insert(left.shape.begin(), 1);
    right.shape.insert(right.shape.begin(), right.shape.size() - 2, 1);
  }
  Shape shape = left.shape;
  shape.back() = right.shape.back();
  return node("MatMul", {left, right}, shape)
      .as({shape.begin() + (is_double() ? 1 : 0), shape.end()});
}

Value OnnxGraph::reduce(const std::string& type, const Value& x, const Shape& axes) {
  if (axes.empty()) {
    return x;
  }
  Shape shape;
  Shape reduced;
  for (std::size_t axis = 0; axis < x.shape.size(); ++axis) {
    std::ranges::count(axes, axis) > 0 ? reduced.push_back(x.axis(axis))
                                       : shape.push_back(x.shape[axis]);
  }
  // In this opset only the sum takes its axes as an input.
  return type == "ReduceSum" ? node(type, {x, integers(reduced)}, shape, {{"keepdims", 0}})
                             : node(type, {x}, shape, {{"keepdims", 0}, {"axes", reduced}});
}

Value OnnxGraph::concatenate(std::vector<Value> parts, std::size_t axis) {
  if (parts.size() == 1) {
    return parts[0];
  }
  const bool has_batch = std::ranges::any_of(parts, &Value::has_batch);
  Shape shape = parts[0].shape;
  shape[axis] = 0;
  for (Value& part : parts) {
    part = expand(part, part.shape, has_batch);
    shape[axis] += part.shape[axis];
  }
  return node("Concat", parts, shape, {{"axis", parts[0].axis(axis)}});
}

Value OnnxGraph::expand(const Value& x, const Shape& shape, bool needs_batch) {
  if (!needs_batch || x.has_batch) {
    return x.shape == shape ? x : node("Expand", {x, integers(shape)}, shape);
  }
  const Value batch{node("Shape", {*model_->first_input}, {1}, {{"end", 1}}).name, {1}};
  const Value sizes = shape.empty() ? batch : concatenate({batch, integers(shape)}, 0);
  return {node("Expand", {x, sizes}, shape).name, shape, true};
}

void OnnxGraph::describe(const std::string& key, const std::string& text) {
  onnx::StringStringEntryProto& entry = *model_->proto.add_metadata_props();
  entry.set_key(key);
  entry.set_value(text);
}

void OnnxGraph::write(std::ostream& file) {
  onnx::ModelProto& model = model_->proto;
  model.set_ir_version(ir_version);
  model.set_producer_name("Trellis");
  model.set_producer_version(TRELLIS_VERSION);
  model.add_opset_import()->set_version(standard_opset);
  if (std::ranges::count(graph_->node(), machine_learning_domain, &onnx::NodeProto::domain) > 0) {
    onnx::OperatorSetIdProto& opset = *model.add_opset_import();
    opset.set_domain(machine_learning_domain);
    opset.set_version(machine_learning_opset);
  }
  for (onnx::TensorProto& constant : *model.mutable_graph()->mutable_initializer()) {
    if (!model_->unused_constants.contains(constant.name())) {
      *graph_->add_initializer() = std::move(constant);
    }
  }
  graph_->set_name("network");
  model.set_allocated_graph(graph_.release());
  check_onnx_size(static_cast<double>(model.ByteSizeLong()));
  model.SerializeToOstream(&file);  // a failure shows in the stream
}

}  // namespace trellis::exporter
