#include <algorithm>

#include <trellis/initialiser.hpp>

#include "graph/network.hpp"

namespace trellis {
namespace {

Settings settings_of(const NetworkLayer& layer, const Settings& model) {
  return layer.scope.empty() ? model : model.under(layer.scope);
}

/// The initialiser that the key `init` names, if it names one.
const InitialiserPlugin* initialiser(const Settings& settings, const Network& network) {
  return settings.has("init") && !settings.is("init", "default")
             ? &network.problem.catalog->get<InitialiserPlugin>(settings.text("init"))
             : nullptr;
}

void draw(const DeclaredTensor& tensor, const Settings& layer, Random& random,
          std::span<double> all) {
  const std::span values = all.subspan(tensor.offset, tensor.size);
  const LayerStart start{layer, random};
  switch (tensor.start.draw) {
    case Init::Draw::constant:
      return std::fill(values.begin(), values.end(), tensor.start.size);
    case Init::Draw::argument:
      return std::fill(values.begin(), values.end(), layer.real(tensor.start.parameter));
    case Init::Draw::uniform:
      return start.uniform(values, tensor.start.size);
    case Init::Draw::normal:
      return start.normal(values, tensor.start.size);
  }
}

/// Has `plugin` start the `chosen` tensors, each matrix together with its bias. `own` are the
/// weights that it may set as a whole.
template <class Chosen>
void fill(const InitialiserPlugin& plugin, const Settings& settings, const Network& network,
          Chosen is_chosen, Random& random, std::span<double> all, std::span<double> own) {
  std::vector<LayerStart> starts;
  std::size_t inputs = 1;
  for (const DeclaredTensor& tensor : network.weights) {
    const std::span values = all.subspan(tensor.offset, tensor.size);
    const std::size_t outputs = tensor.shape.empty() ? 1 : tensor.shape[0];
    inputs = tensor.role == DeclaredTensor::bias ? inputs : tensor.size / outputs;
    if (!is_chosen(tensor)) {
      continue;
    }
    std::ranges::fill(values, 0);
    const bool is_last = tensor.layer == network.weights.back().layer;
    if (tensor.role != DeclaredTensor::bias) {
      starts.push_back({settings, random, values, {}, inputs, outputs, is_last});
    } else if (!starts.empty() && starts.back().bias.empty() && starts.back().outputs == outputs) {
      starts.back().bias = values;
    } else {
      starts.push_back({settings, random, {}, values, inputs, outputs, is_last});
    }
  }
  plugin.fill(settings, starts, own);
}

/// Calls `visit(layer, its settings, its first weight, their number)` for each call with weights.
template <class Visit>
void for_each_call(const Network& network, const Settings& model, Visit visit) {
  for (auto first = network.weights.begin(); first != network.weights.end();) {
    const std::size_t layer = first->layer;
    const auto end = std::find_if(first, network.weights.end(),
                                  [&](const auto& tensor) { return tensor.layer != layer; });
    if (network.layers[layer].call != nullptr) {
      visit(layer, settings_of(network.layers[layer], model), first->offset,
            end[-1].offset + end[-1].size - first->offset);
    }
    first = end;
  }
}

}  // namespace

void check_initialisers(const Network& network) {
  const Settings& model = network.problem.settings;
  if (const auto* plugin = initialiser(model, network)) {
    plugin->check(model.under("init"), total_size(network.weights));
  }
  for_each_call(network, model,
                [&](std::size_t, const Settings& layer, std::size_t, std::size_t count) {
                  if (const auto* plugin = initialiser(layer, network)) {
                    plugin->check(layer.under("init"), count);
                  }
                });
}

/// The model's initialiser starts its matrices and their biases, and a layer's all of its tensors.
std::vector<double> first_weights(const Network& network, const Settings& settings,
                                  std::uint64_t seed) {
  std::vector<double> weights(total_size(network.weights));
  Random random(seed, Stream::weights);
  std::vector<bool> has_own(network.layers.size());
  for_each_call(network, settings, [&](std::size_t index, const Settings& layer, auto...) {
    has_own[index] = initialiser(layer, network) != nullptr;
  });
  const InitialiserPlugin* of_model = initialiser(settings, network);
  const auto is_models = [&](const DeclaredTensor& tensor) {
    return of_model != nullptr && tensor.role != DeclaredTensor::other && !has_own[tensor.layer];
  };
  for (const DeclaredTensor& tensor : network.weights) {
    if (!has_own[tensor.layer] && !is_models(tensor)) {
      draw(tensor, settings_of(network.layers[tensor.layer], settings), random, weights);
    }
  }
  if (of_model != nullptr) {
    fill(*of_model, settings.under("init"), network, is_models, random, weights, weights);
  }
  for_each_call(
      network, settings,
      [&](std::size_t index, const Settings& layer, std::size_t first, std::size_t count) {
        const auto is_own = [&](const DeclaredTensor& tensor) { return tensor.layer == index; };
        if (has_own[index]) {
          fill(*initialiser(layer, network), layer.under("init"), network, is_own, random, weights,
               std::span(weights).subspan(first, count));
        }
        if (const double scale = layer.real_or("init_scale", 1); scale != 1) {
          for (const DeclaredTensor& tensor : network.weights) {
            for (std::size_t at = 0; is_own(tensor) && tensor.shape.size() > 1 && at < tensor.size;
                 ++at) {
              weights[tensor.offset + at] *= scale;
            }
          }
        }
      });
  return weights;
}

std::vector<double> first_state(const Network& network, const Settings& settings,
                                std::uint64_t seed) {
  std::vector<double> state(total_size(network.state));
  Random random(seed, Stream::model);
  for (const DeclaredTensor& tensor : network.state) {
    draw(tensor, settings_of(network.layers[tensor.layer], settings), random, state);
  }
  return state;
}

}  // namespace trellis
