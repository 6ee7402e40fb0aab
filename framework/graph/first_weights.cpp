#include "graph/first_weights.hpp"

#include <algorithm>
#include <utility>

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

void draw_tensor(const DeclaredTensor& tensor, const Settings& layer, Random& random,
                 std::span<double> values) {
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
FirstWeights::FirstWeights(const Network& network, const Settings& settings)
    : network_(network), weights_(total_size(network.weights)) {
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
      steps_.emplace_back(
          [this, &tensor, layer = settings_of(network.layers[tensor.layer], settings)] {
            draw_tensor(tensor, layer, random_, values_of(tensor));
          });
    }
  }
  if (of_model != nullptr) {
    add_initialiser(*of_model, settings, is_models, weights_);
  }
  for_each_call(
      network, settings,
      [&](std::size_t index, const Settings& layer, std::size_t first, std::size_t count) {
        if (has_own[index]) {
          const std::span own(&weights_[first], count);
          // The model's initialiser may have set all weights.
          steps_.emplace_back([own] { std::ranges::fill(own, 0); });
          add_initialiser(
              *initialiser(layer, network), layer,
              [&](const DeclaredTensor& tensor) { return tensor.layer == index; }, own);
        }
        if (const double scale = layer.real_or("init_scale", 1); scale != 1) {
          add_scaling(index, scale);
        }
      });
}

/// `plugin` starts the chosen tensors, each matrix together with its bias. `own` are the weights
/// that it may set as a whole.
void FirstWeights::add_initialiser(const InitialiserPlugin& plugin, const Settings& settings,
                                   const std::function<bool(const DeclaredTensor&)>& is_chosen,
                                   std::span<double> own) {
  const Settings& keys = settings_.emplace_back(settings.under("init"));
  std::vector<LayerStart> starts;
  std::size_t inputs = 1;
  for (const DeclaredTensor& tensor : network_.weights) {
    const std::span values = values_of(tensor);
    const std::size_t outputs = tensor.shape.empty() ? 1 : tensor.shape[0];
    inputs = tensor.role == DeclaredTensor::bias ? inputs : tensor.size / outputs;
    if (!is_chosen(tensor)) {
      continue;
    }
    const bool is_last = tensor.layer == network_.weights.back().layer;
    if (tensor.role != DeclaredTensor::bias) {
      starts.push_back({keys, random_, values, {}, inputs, outputs, is_last});
    } else if (!starts.empty() && starts.back().bias.empty() && starts.back().outputs == outputs) {
      starts.back().bias = values;
    } else {
      starts.push_back({keys, random_, {}, values, inputs, outputs, is_last});
    }
  }
  steps_.emplace_back(
      [&plugin, &keys, starts = std::move(starts), own] { plugin.fill(keys, starts, own); });
}

void FirstWeights::add_scaling(std::size_t layer, double scale) {
  for (const DeclaredTensor& tensor : network_.weights) {
    if (tensor.layer == layer && tensor.shape.size() > 1) {
      steps_.emplace_back([values = values_of(tensor), scale] {
        std::ranges::for_each(values, [&](double& weight) { weight *= scale; });
      });
    }
  }
}

std::span<double> FirstWeights::values_of(const DeclaredTensor& tensor) {
  return {weights_.data() + tensor.offset, tensor.size};
}

const Buffer<double>& FirstWeights::draw(std::uint64_t seed) {
  if (!std::exchange(are_zero_, false)) {
    std::fill(weights_.begin(), weights_.end(), 0.0);
  }
  random_ = Random(seed, Stream::weights);
  for (const auto& step : steps_) {
    step();
  }
  return weights_;
}

std::vector<double> first_state(const Network& network, const Settings& settings,
                                std::uint64_t seed) {
  std::vector<double> state(total_size(network.state));
  Random random(seed, Stream::model);
  for (const DeclaredTensor& tensor : network.state) {
    draw_tensor(tensor, settings_of(network.layers[tensor.layer], settings), random,
                std::span(state).subspan(tensor.offset, tensor.size));
  }
  return state;
}

}  // namespace trellis
