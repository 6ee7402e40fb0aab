#pragma once

#include <trellis/interface/layer.hpp>
#include <trellis/interface/model.hpp>

#include "graph/graph.hpp"

namespace trellis {

/// A tensor of weights or of state, with what is needed to start it.
struct DeclaredTensor : WeightTensor {
  enum Role { matrix, bias, other };

  Role role = other;
  Init start;
  /// Among the network's layers.
  std::size_t layer = 0;
};

struct NetworkLayer {
  std::size_t position = 0;
  std::string name;
  /// Its arguments' keys start with this, seen from the model. Empty if they are the model's own.
  std::string scope;
  /// Null for a layer that a model wrote itself.
  const Call* call = nullptr;
  /// How many layers it lies inside.
  std::size_t depth = 0;
  /// Of what it gives.
  Shape shape;
  /// The random tensors that it has drawn.
  std::size_t draws = 0;
  /// The operations that it and the layers inside it have noted; none for a layer from `next`.
  std::size_t first_operation = 0;
  std::size_t end_operation = 0;
  bool is_activation = false;
  /// Absent for a layer from `next` that ends in neither `linear` nor an activation.
  std::optional<Tensor> output;
};

/// What a model's layers have declared: the graph of one mode, and the weights.
struct Network {
  /// Runs `model`'s formula. Throws an InputError if the layers do not fit each other or the data.
  Network(const Plugin& plugin, const Forward& model, const Problem& given, bool trains);
  /// The network `other` in another mode, without reading its calls again.
  Network(const Network& other, const Forward& model, bool trains);
  // Its tensors point into it.
  Network(const Network&) = delete;
  Network& operator=(const Network&) = delete;

  /// Its settings hold the arguments of all calls.
  Problem problem;
  bool is_training;
  Graph graph;
  std::vector<NetworkLayer> layers;
  std::vector<DeclaredTensor> weights;
  std::vector<DeclaredTensor> state;
  std::vector<Tensor> shared_matrices;
  /// The model's own lists of calls, by their keys' names.
  std::map<std::string, std::vector<Call>, std::less<>> calls;

  bool has_training_mode = false;
  bool takes_tokens = false;
  /// Empty, or why it has no gradient.
  std::string obstacle_to_gradient;

  [[nodiscard]] bool sums_over_batch() const;
  [[nodiscard]] std::vector<Layer> matrices() const;
  /// The part of the graph that ends in the outputs of one of its `layers`.
  [[nodiscard]] Graph graph_until(std::size_t layer) const;

 private:
  void trace(const Forward& model);
};

/// The numbers in `tensors`.
std::size_t total_size(const std::vector<DeclaredTensor>& tensors);

/// A model's view of `settings`, with the arguments of its calls added. The calls go to `calls`.
Settings with_arguments(const Plugin& model, Settings settings, const Catalog& catalog,
                        decltype(Network::calls)* calls = nullptr);

/// Sets what `plan` says of the weights, the state and the layers.
void describe(const Network& network, ModelPlan& plan);
/// Refuses an activation on the outputs, if the loss takes them as logits and could then never be
/// sure of a class.
void check_not_squashed(const Network& network);

/// Throws an InputError if an initialiser cannot start the weights that it is named for.
void check_initialisers(const Network& network);

}  // namespace trellis
