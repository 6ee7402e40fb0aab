#include "graph/network.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <trellis/history.hpp>

namespace trellis {
namespace {

void check_outputs(const Tensor& outputs, const Network& network) {
  const Schema& schema = *network.problem.schema;
  const auto positions = static_cast<std::int64_t>(schema.positions);
  const auto each = static_cast<std::int64_t>(schema.outputs_per_position());
  const Shape wanted = positions == 1 ? Shape{each} : Shape{positions, each};
  if (elements(outputs.shape) == elements(wanted) &&
      (positions == 1 || outputs.rank() == 1 || outputs.size(-1) == each)) {
    return;
  }
  const bool is_flat = outputs.rank() <= 1;
  throw network.problem.settings.error(
      network.calls.empty() ? "type" : network.calls.begin()->first,
      fmt::format(
          "the last layer gives the shape {}, but the dataset's outputs have the shape {}; {}",
          shape_text(outputs.shape), shape_text(wanted),
          network.calls.empty() && positions > 1
              ? "use `type = network`, which can answer at every time step"
          : positions > 1 ? "keep every time step, and end with `dense`"
          : is_flat       ? "end with `dense`, which has as many units as there are outputs"
                          : "end with `flatten dense`, `mean dense` or `last dense`"));
}

/// An array that holds just the outputs of each sample, and that the loss may overwrite.
std::size_t output_array(const Tensor& outputs, Graph& graph) {
  const Array& array = graph.arrays[outputs.view.array];
  const auto reads_it = [&](const Operation& operation) {
    return std::ranges::count(operation.inputs, outputs.view.array, &View::array) > 0;
  };
  if (array.place == Array::Place::work && array.scope == Array::Scope::sample &&
      !array.keeps_zeros && !outputs.view.is_detached &&
      is_whole(outputs.view, outputs.shape, array.size) &&
      std::ranges::none_of(graph.operations, reads_it)) {
    return outputs.view.array;
  }
  const Tensor own = graph.add({}, outputs.shape);
  graph.note({Operation::Kind::sum}, {outputs}, own);
  return own.view.array;
}

}  // namespace

Settings with_arguments(const Plugin& model, Settings settings, const Catalog& catalog,
                        decltype(Network::calls)* calls) {
  for (const Parameter& parameter : model.parameters) {
    if (parameter.type == Parameter::Type::calls && !names_section(parameter.name)) {
      CallList list = read_calls(settings, parameter, catalog);
      settings = std::move(list.settings);
      if (calls != nullptr) {
        (*calls)[parameter.name] = std::move(list.calls);
      }
    }
  }
  return settings;
}

Network::Network(const Plugin& plugin, const Forward& model, const Problem& given, bool trains)
    : problem(given), is_training(trains), layers{{.name = given.settings.text("type")}} {
  problem.settings = with_arguments(plugin, given.settings, *given.catalog, &calls);
  if (calls.size() > 1) {  // their positions, which name tensors and key dropout, would collide
    throw problem.settings.error("type", "a model may declare only one `Calls` parameter");
  }
  trace(model);
}

Network::Network(const Network& other, const Forward& model, bool trains)
    : problem(other.problem),
      is_training(trains),
      layers{{.name = other.layers[0].name}},
      calls(other.calls) {
  trace(model);
}

void Network::trace(const Forward& model) {
  const std::size_t likely_layers = 2 + (calls.empty() ? 6 : calls.begin()->second.size());
  layers.reserve(likely_layers);
  weights.reserve(likely_layers);
  graph.operations.reserve(likely_layers);
  graph.arrays.reserve(2 * likely_layers);
  LayerBuilder builder(*this, problem.settings, 0);
  const auto size = static_cast<std::int64_t>(problem.schema->inputs);
  // A model without a list of layers, such as `mlp`, takes a series as one flat vector.
  const auto history =
      static_cast<std::int64_t>(calls.empty() ? 0 : history_of(*problem.schema, problem.settings));
  const Tensor inputs = graph.add({.place = Array::Place::inputs},
                                  history > 0 ? Shape{history, size / history} : Shape{size});
  Tensor outputs;
  try {
    outputs = model.forward(builder, inputs);
  } catch (const InputError& error) {
    throw error.key().empty() ? problem.settings.error("type", error.what()) : error;
  }
  check_outputs(outputs, *this);
  layers[0].shape = outputs.shape;
  graph.output = output_array(outputs, graph);
}

bool Network::sums_over_batch() const {
  return std::ranges::count(graph.arrays, Array::Scope::batch, &Array::scope) > 0;
}

std::vector<Layer> Network::matrices() const {
  std::vector<Layer> found;
  for (const DeclaredTensor& tensor : weights) {
    if (tensor.role == DeclaredTensor::matrix) {
      found.push_back({tensor.offset, tensor.size / tensor.shape[0], tensor.shape[0]});
    } else if (tensor.role == DeclaredTensor::bias && !found.empty() &&
               found.back().bias_offset() == tensor.offset && found.back().outputs == tensor.size) {
      found.back().has_bias = true;
    }
  }
  return found;
}

void describe(const Network& network, ModelPlan& plan) {
  plan.weights = total_size(network.weights);
  plan.state = total_size(network.state);
  plan.layers = network.matrices();
  plan.tensors.assign(network.weights.begin(), network.weights.end());
  plan.state_tensors.assign(network.state.begin(), network.state.end());
  plan.has_training_mode = network.has_training_mode;
  plan.takes_tokens = network.takes_tokens;
  std::vector<std::size_t> weights_of(network.layers.size());
  for (const DeclaredTensor& tensor : network.weights) {
    const bool is_same_layer =
        &tensor != network.weights.data() && (&tensor)[-1].layer == tensor.layer;
    weights_of[tensor.layer] += tensor.size;
    if (is_same_layer) {
      plan.groups.back().count += tensor.size;
      continue;
    }
    const NetworkLayer& layer = network.layers[tensor.layer];
    const auto scale = [&](const char* name) {
      return layer.call == nullptr ? 1 : network.problem.settings.real_or(layer.scope + name, 1);
    };
    const std::string scope =
        scale(".lr_scale") != 1 || scale(".decay_scale") != 1 ? layer.scope : "";
    if (plan.groups.empty() || plan.groups.back().scope != scope) {
      plan.groups.push_back({tensor.offset, 0, scope, scale(".lr_scale")});
    }
    plan.groups.back().count += tensor.size;
  }
  if (plan.groups.size() == 1 && plan.groups[0].scope.empty()) {
    plan.groups.clear();
  }
  plan.summary.reserve(network.layers.size());
  for (std::size_t index = 1; index < network.layers.size(); ++index) {
    const NetworkLayer& layer = network.layers[index];
    const bool is_plain_call = layer.call != nullptr && layer.call->inner.empty();
    plan.summary.push_back({layer.position, layer.depth,
                            is_plain_call ? layer.call->text : layer.name, layer.shape,
                            weights_of[index], layer.is_activation});
  }
}

std::size_t total_size(const std::vector<DeclaredTensor>& tensors) {
  return tensors.empty() ? 0 : tensors.back().offset + tensors.back().size;
}

}  // namespace trellis
