#pragma once

#include <iosfwd>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include <trellis/parameter.hpp>
#include <trellis/tensor.hpp>

namespace onnx {
class GraphProto;
class NodeProto;
}  // namespace onnx

namespace trellis::exporter {

/// `real` is float or double, as the model was made.
enum class Element { real, integer, text, flag };

/// A tensor of an ONNX graph. Its shape is that of one sample, and may be changed to any other of
/// as many elements: the graph reshapes it when it is used.
struct Value {
  std::string name;
  Shape shape;
  /// Whether the batch comes before those axes.
  bool has_batch = false;

  [[nodiscard]] Value as(Shape other) const { return {name, std::move(other), has_batch}; }
  /// The number that ONNX has for an axis of a sample.
  [[nodiscard]] std::int64_t axis(std::size_t index) const { return index + (has_batch ? 1 : 0); }
  /// `along` for the axes of a sample, after `for_batch` if there is one.
  [[nodiscard]] Shape for_all_axes(std::int64_t for_batch, Shape along) const;
};

using Attributes = std::map<std::string, std::variant<std::int64_t, Shape, Words, Element>>;

/// The graph of a model, or of a loop inside it. Constants belong to the model.
class OnnxGraph {
 public:
  /// A new model, whose `real` numbers have this size.
  explicit OnnxGraph(std::size_t real_bytes);
  /// The body of a scan, which may use the values of `outer`.
  static OnnxGraph inside(const OnnxGraph& outer);
  OnnxGraph(OnnxGraph&& other) noexcept;
  ~OnnxGraph();

  [[nodiscard]] bool is_double() const;
  /// What the names of the following nodes start with.
  void set_scope(std::string scope);
  /// `wanted` or, if that is taken, a name like it. No other value gets it.
  std::string reserve_name(const std::string& wanted);

  /// These take a reserved name.
  Value input(const Value& declared, Element element = Element::real);
  void output(const std::string& name, const Value& value, Element element = Element::real);

  /// With `rank` axes of size 1.
  Value number(double value, std::size_t rank = 0);
  Value numbers(const std::string& name, std::span<const double> values, Shape shape);
  Value integers(const Shape& values);
  Value texts(const Words& values);

  /// A node whose result has the batch if an input has.
  Value node(const std::string& type, const std::vector<Value>& inputs, Shape shape,
             const Attributes& attributes = {});
  /// An element-wise node. Inputs with the batch must have the highest rank.
  Value map(const std::string& type, const std::vector<Value>& inputs,
            const Attributes& attributes = {});
  /// Runs `body` along the first axis of each of `sequences`, from `first_state`. The body's inputs
  /// are the state and then the sequences; its outputs are the new state, twice. Returns the state
  /// after every step.
  std::vector<Value> scan(OnnxGraph body, const std::vector<Value>& first_state,
                          const std::vector<Value>& sequences);

  Value cast(const Value& x, Element element) { return map("Cast", {x}, {{"to", element}}); }
  /// Axis i of the result is axis `order[i]` of `x`.
  Value transpose(const Value& x, const Shape& order);
  Value slice(const Value& x, std::size_t axis, std::int64_t first, std::int64_t count,
              std::int64_t step = 1);
  /// [..., m, k] times [k, n], or [g, m, k] times [g, k, n].
  Value matmul(Value left, Value right);
  /// `type` is such as ReduceSum. The `axes` are dropped.
  Value reduce(const std::string& type, const Value& x, const Shape& axes);
  Value concatenate(std::vector<Value> parts, std::size_t axis);
  /// `x` repeated to fill `shape`, which has its rank, and for each sample if `needs_batch`.
  Value expand(const Value& x, const Shape& shape, bool needs_batch);

  void describe(const std::string& key, const std::string& text);
  /// Throws an InputError if the model is too large for a file.
  void write(std::ostream& file);

 private:
  struct Model;

  explicit OnnxGraph(std::shared_ptr<Model> model);
  /// The name of `value` in its present shape.
  std::string shaped(const Value& value);
  std::string add_node(const std::string& type, const Words& inputs, const Shape& shape,
                       const Attributes& attributes);
  onnx::NodeProto make_node(const std::string& type, const Words& inputs,
                            const Attributes& attributes);

  std::shared_ptr<Model> model_;
  std::unique_ptr<onnx::GraphProto> graph_;
  /// The results of the nodes so far, by their encoding, so that none is computed twice.
  std::map<std::string, std::string> results_;
};

}  // namespace trellis::exporter
