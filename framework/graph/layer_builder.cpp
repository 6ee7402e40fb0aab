#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/compile.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <trellis/interface/activation.hpp>

#include "graph/network.hpp"

namespace trellis {
namespace {

DeclaredTensor& declare(std::vector<DeclaredTensor>& tensors, const NetworkLayer& layer,
                        const std::string& name, const Shape& shape, const Init& start) {
  DeclaredTensor tensor{{fmt::format(FMT_COMPILE("{}.{}.{}"), layer.position, layer.name, name),
                         {shape.begin(), shape.end()},
                         total_size(tensors),
                         static_cast<std::size_t>(elements(shape))}};
  tensor.start = start;
  return tensors.emplace_back(std::move(tensor));
}

/// The likeliest `reshape` that gives `count` numbers the wanted axes before their channels.
Shape likely_shape(std::int64_t count, int axes) {
  if (axes == 1) {
    return {count, 1};
  }
  for (const std::int64_t channels : {1, 3}) {
    if (const std::int64_t side = std::llround(std::sqrt(count / channels));
        side * side * channels == count) {
      return {side, side, channels};
    }
  }
  auto height = static_cast<std::int64_t>(std::sqrt(count));
  while (count % height != 0) {
    --height;
  }
  return {height, count / height, 1};
}

/// Refuses `lr_scale` and similar arguments on a layer that has no weights for them.
void check_arguments_apply(const Settings& settings) {
  static const Parameters arguments = layer_arguments();
  for (const Parameter& argument : arguments) {
    if (settings.has(argument.name) &&
        !settings.is(argument.name, argument.fallback.value_or(""))) {
      throw InputError(
          fmt::format("it has no weights of its own for `{}` to act on", argument.name));
    }
  }
}

}  // namespace

Init Init::fan_in(std::int64_t inputs) { return uniform(1 / std::sqrt(inputs)); }

Parameters layer_arguments() {
  return {
      PluginName{"init", Kind::initialiser, no_default, "How this layer's weights start"},
      Real{"init_scale", 1, "Multiplies the initial weight matrices"},
      Real{"lr_scale", 1, "Multiplies `lr` for this layer; 0 freezes it", non_negative},
      Real{"decay_scale", 1, "Multiplies `weight_decay` for this layer", non_negative},
  };
}

Parameters learning_parameters() {
  return {Text{"learn", no_default, "Real parameters to train, each as one weight of its layer",
               Parameter::Type::names},
          Text{"learn_each", no_default, "Real parameters to train, with a weight for each channel",
               Parameter::Type::names}};
}

LayerBuilder::LayerBuilder(Network& network, Settings settings, std::size_t layer)
    : network_(&network), settings_(std::move(settings)), layer_(layer) {}

std::int64_t LayerBuilder::outputs() const {
  return static_cast<std::int64_t>(network_->problem.schema->outputs_per_position());
}

bool LayerBuilder::is_training() const {
  network_->has_training_mode = true;
  return network_->is_training;
}

Tensor LayerBuilder::add_weights(const std::string& name, const Shape& shape, const Init& start,
                                 int role) {
  const double count = std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies<>()) +
                       total_size(network_->weights);
  if (count > most_weights) {
    throw InputError(fmt::format("the model has at least {:.0f} weights, and the limit is {}",
                                 count, most_weights));
  }
  DeclaredTensor& tensor = declare(network_->weights, network_->layers[layer_], name, shape, start);
  tensor.role = static_cast<DeclaredTensor::Role>(role);
  tensor.layer = layer_;
  return network_->graph.add({.place = Array::Place::weights,
                              .scope = Array::Scope::weights,
                              .offset = static_cast<std::int64_t>(tensor.offset),
                              .needs_gradient = true},
                             shape);
}

Tensor LayerBuilder::matrix(const std::string& name, const Shape& shape, const Init& start) {
  Tensor matrix = add_weights(name, shape, start, DeclaredTensor::matrix);
  const std::int64_t units = matrix.size(0);
  for (std::int64_t& stride : matrix.view.strides) {
    stride *= units;  // in a pack the outputs are neighbours; see `Layer`
  }
  matrix.view.strides[0] = 1;
  return matrix;
}

Tensor LayerBuilder::bias(const std::string& name, std::int64_t units, const Init& start) {
  return add_weights(name, {units}, start, DeclaredTensor::bias);
}

Tensor LayerBuilder::weights(const std::string& name, const Shape& shape, const Init& start) {
  return add_weights(name, shape, start, DeclaredTensor::other);
}

Tensor LayerBuilder::linear(const std::string& name, const Tensor& x, std::int64_t units,
                            bool has_bias) {
  const std::string prefix = name.empty() ? name : name + '_';
  const Init start = Init::fan_in(x.size(-1));
  const Tensor weight = matrix(prefix + "weight", {units, x.size(-1)}, start);
  Tensor y = trellis::linear(
      x, weight, has_bias ? std::optional(bias(prefix + "bias", units, start)) : std::nullopt);
  network_->layers[layer_].shape = y.shape;  // all that is known of a layer from `next`
  network_->layers[layer_].output = y;
  return y;
}

Tensor LayerBuilder::state(const std::string& name, const Shape& shape, const Init& start) {
  DeclaredTensor& tensor = declare(network_->state, network_->layers[layer_], name, shape, start);
  tensor.layer = layer_;
  return network_->graph.add({.place = Array::Place::state,
                              .scope = Array::Scope::weights,
                              .offset = static_cast<std::int64_t>(tensor.offset)},
                             shape);
}

void LayerBuilder::update(const Tensor& state, const Tensor& value) {
  Graph& graph = network_->graph;
  if (graph.arrays[state.view.array].place != Array::Place::state ||
      graph.arrays[value.view.array].scope != Array::Scope::batch) {
    throw InputError("update sets a state to a value that comes from batch_sum");
  }
  if (is_training()) {
    graph.note({Operation::Kind::sum}, {detach(reshape(value, state.shape))}, state);
  }
}

Tensor LayerBuilder::constant(const Shape& shape, std::vector<double> values) {
  if (std::ssize(values) != elements(shape)) {
    throw InputError(fmt::format("{} cannot fill the shape {}", counted(values.size(), "number"),
                                 shape_text(shape)));
  }
  return network_->graph.add({.place = Array::Place::constant,
                              .scope = Array::Scope::weights,
                              .values = std::move(values)},
                             shape);
}

Tensor LayerBuilder::arange(std::int64_t count) {
  std::vector<double> values(elements({count}));
  std::iota(values.begin(), values.end(), 0);
  return constant({count}, std::move(values));
}

Tensor LayerBuilder::argument(std::string_view name) {
  return network_->graph.add(
      {.place = Array::Place::argument, .scope = Array::Scope::weights, .key = settings_.key(name)},
      {});
}

Tensor LayerBuilder::uniform(const Shape& shape) {
  constexpr std::size_t most_in_a_layer = 64;
  Graph& graph = network_->graph;
  NetworkLayer& layer = network_->layers[layer_];
  if (!is_training() || graph.open_scan != 0) {
    throw InputError("random numbers are drawn only while is_training(), and outside any scan");
  }
  const std::size_t stream = layer.position * most_in_a_layer + layer.draws++;
  if (layer.draws > most_in_a_layer) {
    throw InputError(fmt::format("a layer may draw at most {} random tensors", most_in_a_layer));
  }
  Tensor drawn = graph.add({}, shape);
  graph.arrays.back().row = 0;
  graph.note({.kind = Operation::Kind::random, .stream = stream}, {}, drawn);
  return drawn;
}

Layers LayerBuilder::calls(const Parameter& declared) const {
  const Call* call = network_->layers[layer_].call;
  return call != nullptr ? call->inner : network_->calls.at(declared.name);
}

Tensor LayerBuilder::apply(Layers layers, Tensor x) {
  for (const Call& call : layers) {
    x = apply(call, x);
  }
  return x;
}

Tensor LayerBuilder::apply(const Call& call, const Tensor& x) {
  const Settings& model = network_->problem.settings;
  const std::string& list = network_->calls.begin()->first;
  const std::string scope = fmt::format(FMT_COMPILE("{}.{}"), list, call.position);
  const std::size_t index = network_->layers.size();
  network_->layers.push_back({call.position, call.name, scope, &call,
                              layer_ == 0 ? 0 : network_->layers[layer_].depth + 1});
  LayerBuilder layer(*network_, model.under(scope), index);
  const std::size_t earlier = network_->weights.size();
  network_->layers[index].first_operation = network_->graph.operations.size();
  try {
    Tensor y = call.kind == Kind::activation
                   ? layer.apply_activation(call.name, x)
                   : static_cast<const LayerPlugin&>(*call.plugin).forward(layer, x);
    if (std::ranges::count(std::span(network_->weights).subspan(earlier), index,
                           &DeclaredTensor::layer) == 0) {
      check_arguments_apply(layer.settings_);
    }
    network_->layers[index].shape = y.shape;
    network_->layers[index].output = y;
    network_->layers[index].end_operation = network_->graph.operations.size();
    return y;
  } catch (const InputError& error) {
    if (error.key() == model.key(list)) {
      throw;  // from a layer inside this one
    }
    throw model.error(list,
                      fmt::format("layer {}, `{}`: {}", call.position, call.text, error.what()));
  }
}

LayerBuilder LayerBuilder::next(const std::string& name) {
  network_->layers.push_back({network_->layers.size() - 1, name, network_->layers[layer_].scope});
  return {*network_, settings_, network_->layers.size() - 1};
}

Tensor LayerBuilder::activate(const std::string& name, const Tensor& x) {
  LayerBuilder layer = next(settings_.text(name));
  std::string& scope = network_->layers.back().scope;
  scope += (scope.empty() ? "" : ".") + name;
  network_->layers.back().shape = x.shape;
  layer.settings_ = settings_.under(name);
  network_->layers.back().first_operation = network_->graph.operations.size();
  Tensor y = layer.apply_activation(settings_.text(name), x);
  network_->layers.back().output = y;
  network_->layers.back().end_operation = network_->graph.operations.size();
  return y;
}

/// With learned parameters an activation is a `map` like any other. Without, it has loops of its
/// own that work in place.
Tensor LayerBuilder::apply_activation(const std::string& name, const Tensor& x) {
  const auto& plugin = network_->problem.catalog->get<ActivationPlugin>(name);
  plugin.check(settings_);
  network_->layers[layer_].is_activation = true;
  if (!plugin.has_gradient) {
    network_->obstacle_to_gradient = fmt::format("the activation {} has no gradient", name);
  }
  const Words once = settings_.items("learn");
  const Words for_each = settings_.items("learn_each");
  if (once.empty() && for_each.empty()) {
    if (plugin.is_identity) {
      network_->graph.identity = plugin.parameters.empty() ? &plugin : nullptr;
      return x;
    }
    if (network_->graph.open_scan != 0) {
      throw InputError("inside a scan, write an activation's formula with map");
    }
    return network_->graph.note({.kind = Operation::Kind::activate,
                                 .activation = &plugin,
                                 .key = network_->layers[layer_].scope},
                                {x});
  }
  Words reals;
  std::vector arguments{x};
  for (const Parameter& parameter : plugin.parameters) {
    if (parameter.type == Parameter::Type::real) {
      const bool is_each = std::ranges::count(for_each, parameter.name) > 0;
      const Init start{.draw = Init::Draw::argument, .parameter = parameter.name};
      reals.push_back(parameter.name);
      arguments.push_back(is_each || std::ranges::count(once, parameter.name) > 0
                              ? weights(parameter.name, {is_each ? x.size(-1) : 1}, start)
                              : argument(parameter.name));
    }
  }
  for (const auto& [key, names] : {std::pair{"learn", &once}, {"learn_each", &for_each}}) {
    for (const std::string& learned : *names) {
      if (std::ranges::count(reals, learned) == 0) {
        throw settings_.error(
            key, fmt::format("{} has no real parameter '{}' to learn (it has: {}){}", name, learned,
                             fmt::join(reals, ", "), did_you_mean(learned, reals)));
      }
      if (names == &once && std::ranges::count(for_each, learned) > 0) {
        throw settings_.error(key, fmt::format("'{}' is in both learn and learn_each", learned));
      }
    }
  }
  return map_formula(plugin.map_formula(settings_), std::move(arguments));
}

void LayerBuilder::share(const Tensor& matrix) { network_->shared_matrices.push_back(matrix); }

Tensor LayerBuilder::shared(std::int64_t number) const {
  const auto& matrices = network_->shared_matrices;
  if (number < 1 || number > std::ssize(matrices)) {
    throw InputError(fmt::format("there is no matrix {} to tie to: {} {} before this layer", number,
                                 matrices.size(), matrices.size() == 1 ? "comes" : "come"));
  }
  return matrices[number - 1];
}

std::int64_t LayerBuilder::expect_tokens(const Tensor& x, std::int64_t count) {
  if (network_->graph.arrays[x.view.array].place != Array::Place::inputs) {
    throw InputError("it takes the dataset's tokens, so only `reshape` may come before it");
  }
  const auto vocabulary = static_cast<std::int64_t>(network_->problem.schema->vocabulary);
  if (vocabulary == 0) {
    throw InputError("its inputs must be whole numbers from 0, and the dataset's are not");
  }
  if (count != 0 && count < vocabulary) {
    throw InputError(fmt::format(
        "the dataset has the token {}, which is outside count={}; raise it to {}, or leave it out",
        vocabulary - 1, count, vocabulary));
  }
  network_->takes_tokens = true;
  return count == 0 ? vocabulary : count;
}

void LayerBuilder::expect_axes(const Tensor& x, int axes) {
  if (x.rank() != axes + 1) {
    throw InputError(
        fmt::format("it needs the shape {}, but gets {}; put `reshape({})` before it",
                    axes == 1 ? "[time, channel]" : "[height, width, channel]", shape_text(x.shape),
                    fmt::join(x.rank() > axes ? Shape{elements(x.shape) / x.size(-1), x.size(-1)}
                                              : likely_shape(elements(x.shape), axes),
                              ", ")));
  }
}

}  // namespace trellis
