#pragma once

#include "exporter/exporter.hpp"
#include "graph/network.hpp"

namespace trellis::exporter {

/// The graph with which a stored run predicts, and its numbers.
class TrainedNetwork : public Network {
 public:
  /// Throws an InputError if the run's model is no graph, or no longer fits its weights.
  explicit TrainedNetwork(const StoredRun& run);

  [[nodiscard]] const Schema& schema() const { return *problem.schema; }
  /// The run alone, seen from the model.
  [[nodiscard]] Pack<double> pack() const { return {problem, {&lane_, 1}}; }

  /// In PyTorch's order.
  [[nodiscard]] std::span<const double> weights_of(const DeclaredTensor& tensor) const;
  [[nodiscard]] std::span<const double> state_of(const DeclaredTensor& tensor) const;

  /// The innermost layer that noted this operation; the model if it did so itself.
  [[nodiscard]] const NetworkLayer& layer_of(const Operation& operation) const;
  /// Null for a layer that a model wrote itself.
  [[nodiscard]] const Plugin* plugin_of(const NetworkLayer& layer) const;
  [[nodiscard]] Kind kind_of(const NetworkLayer& layer) const;

 private:
  const StoredNetwork* stored_;
  Lane<double> lane_;
};

/// The refusal of a `plugin`, which is given as "the loss 'mine'".
InputError untraceable(const std::string& plugin);

}  // namespace trellis::exporter
