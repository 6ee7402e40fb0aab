#include "exporter/trained_network.hpp"

#include <algorithm>

namespace trellis::exporter {
namespace {

const Forward& formula_of_model(const Problem& problem) {
  const auto* formula = dynamic_cast<const Forward*>(&problem.chosen<ModelPlugin>("type"));
  if (formula == nullptr) {
    throw InputError(fmt::format(
        "the model '{}' cannot be exported, as it is not made of tensor operations like `mlp` and "
        "`network`; `--table weights` gives its weights",
        problem.settings.text("type")));
  }
  return *formula;
}

}  // namespace

TrainedNetwork::TrainedNetwork(const StoredRun& run)
    : Network(run.problem.chosen<ModelPlugin>("type"), formula_of_model(run.problem), run.problem,
              false),
      stored_(&run.network),
      lane_{problem.settings} {
  if (total_size(weights) != stored_->weights.size()) {
    throw InputError(fmt::format(
        "the weights of run {} do not fit its model, whose plugins have changed", run.id));
  }
}

std::span<const double> TrainedNetwork::weights_of(const DeclaredTensor& tensor) const {
  return std::span(stored_->weights).subspan(tensor.offset, tensor.size);
}

std::span<const double> TrainedNetwork::state_of(const DeclaredTensor& tensor) const {
  const auto stored = std::ranges::find(stored_->outputs, tensor.name, &Output::name);
  if (stored == stored_->outputs.end() || stored->values.size() != tensor.size) {
    throw InputError(fmt::format("the stored run lacks its state {}", tensor.name));
  }
  return stored->values;
}

const NetworkLayer& TrainedNetwork::layer_of(const Operation& operation) const {
  const std::size_t index = &operation - graph.operations.data();
  return *std::find_if(layers.rbegin(), layers.rend() - 1, [&](const NetworkLayer& layer) {
    return layer.first_operation <= index && index < layer.end_operation;
  });
}

Kind TrainedNetwork::kind_of(const NetworkLayer& layer) const {
  return &layer == layers.data() ? Kind::model
         : layer.is_activation   ? Kind::activation
                                 : Kind::layer;
}

const Plugin* TrainedNetwork::plugin_of(const NetworkLayer& layer) const {
  const Kind kind = kind_of(layer);
  return layer.call == nullptr && kind == Kind::layer ? nullptr
                                                      : &problem.catalog->find(kind, layer.name);
}

InputError untraceable(const std::string& plugin) {
  return InputError(fmt::format(
      "{} cannot be exported: its formula uses more than the arithmetic, functions and conditions "
      "that Trellis can trace",
      plugin));
}

}  // namespace trellis::exporter
