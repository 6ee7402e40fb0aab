#pragma once

#include <span>

#include <trellis/calls.hpp>
#include <trellis/interface/pack.hpp>
#include <trellis/tensor.hpp>

namespace trellis {

/// How a tensor's weights start, unless the user names an initialiser.
struct Init {
  enum class Draw { constant, uniform, normal, argument };

  static Init constant(double value) { return {Draw::constant, value}; }
  /// In ±limit.
  static Init uniform(double limit) { return {Draw::uniform, limit}; }
  static Init normal(double deviation) { return {Draw::normal, deviation}; }
  /// PyTorch's usual start: uniform in ±1/√inputs.
  static Init fan_in(std::int64_t inputs);

  Draw draw = Draw::constant;
  double size = 0;
  /// For `argument`: the real parameter whose value it takes.
  std::string parameter;
};

struct Network;
using Layers = std::span<const Call>;

/// What a layer declares its weights with, and asks about the network that it is in. Tensors are
/// stored in the order in which they are declared.
class LayerBuilder {
 public:
  LayerBuilder(Network& network, Settings settings, std::size_t layer);

  /// The layer's arguments.
  [[nodiscard]] const Settings& settings() const { return settings_; }
  /// How many numbers the dataset has for each answer: its targets, or its classes.
  [[nodiscard]] std::int64_t outputs() const;
  /// Whether this pass is a training step. A layer that asks is run once with each answer, and must
  /// declare the same weights both times.
  [[nodiscard]] bool is_training() const;

  /// The weights of a product, [output, input...], which Muon and `model.init` treat as such.
  Tensor matrix(const std::string& name, const Shape& shape, const Init& start);
  /// A number an output, which belongs to the last `matrix`.
  Tensor bias(const std::string& name, std::int64_t units, const Init& start);
  /// Any other weights.
  Tensor weights(const std::string& name, const Shape& shape, const Init& start);
  /// `torch.nn.Linear` on the last axis, with the tensors NAME_weight and NAME_bias.
  Tensor linear(const std::string& name, const Tensor& x, std::int64_t units, bool has_bias = true);

  /// Numbers that the run keeps and stores, but that no gradient changes.
  Tensor state(const std::string& name, const Shape& shape, const Init& start);
  /// Sets a `state` once a training step. Its value cannot depend on single samples.
  void update(const Tensor& state, const Tensor& value);
  Tensor constant(const Shape& shape, std::vector<double> values);
  /// The constant 0, 1, ... count - 1.
  Tensor arange(std::int64_t count);
  /// A real parameter, with each run's own value. A layer's `Real` arguments come as these.
  Tensor argument(std::string_view name);
  /// Uniform in [0, 1): a function of the seed, the layer, the step and the place in the batch.
  Tensor uniform(const Shape& shape);

  /// `x` after each of `layers` in turn.
  Tensor apply(Layers layers, Tensor x);
  /// `x` after the activation that the key `name` chose.
  Tensor activate(const std::string& name, const Tensor& x);
  /// The builder of the next layer, for a model that writes several itself.
  LayerBuilder next(const std::string& name);
  /// The calls that a `Calls` parameter holds.
  [[nodiscard]] Layers calls(const Parameter& declared) const;

  /// Lets later layers use a matrix, [output, input], as the next `shared` one, counted from 1.
  void share(const Tensor& matrix);
  [[nodiscard]] Tensor shared(std::int64_t number) const;
  /// Declares that `x` holds whole numbers below `count`, which are never scaled, and returns
  /// `count`. With 0 it is the dataset's vocabulary.
  std::int64_t expect_tokens(const Tensor& x, std::int64_t count);
  /// Refuses `x`, with the likely cure, unless it has `axes` axes before its channels: 1 for a
  /// sequence and 2 for a picture.
  static void expect_axes(const Tensor& x, int axes);

 private:
  Tensor add_weights(const std::string& name, const Shape& shape, const Init& start, int role);
  Tensor apply(const Call& call, const Tensor& x);
  Tensor apply_activation(const std::string& name, const Tensor& x);

  Network* network_;
  Settings settings_;
  /// Among the network's layers.
  std::size_t layer_;
};

/// A layer, or a whole network, as its forward formula.
class Forward {
 public:
  virtual ~Forward() = default;

  /// Throws an InputError if the arguments or the shape of `x` do not suit.
  virtual Tensor forward(LayerBuilder& layer, const Tensor& x) const = 0;
};

class LayerPlugin : public Plugin, public Forward {
 public:
  static constexpr Kind kind = Kind::layer;
};

/// `init`, `init_scale`, `lr_scale` and `decay_scale`, which every call of a layer with weights
/// takes.
Parameters layer_arguments();

}  // namespace trellis
