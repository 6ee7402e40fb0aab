#pragma once

#include <optional>
#include <span>

#include <trellis/interface/optimizer.hpp>

/// The parts of a gradient rule that are the same for every rule and number type.
namespace trellis {

/// What a rule declares; see `Rule`.
struct RuleTraits {
  std::size_t weight_state = 0;
  std::size_t run_state = 0;
  std::span<const char* const> trajectories;
  std::optional<std::size_t> gradient_at;
  /// Whether it needs the training loss after each epoch.
  bool watches_loss = false;
};

/// `train.epochs`, batches, and what combines with any rule: schedule, clipping and decay.
Parameters descent_parameters();
/// The model's layers, and one without inputs for each stretch of weights outside them.
std::vector<Layer> covering_layers(const ModelPlan& model);
/// The rows of a batch.
std::size_t batch_rows(const Problem& problem);
OptimizerPlan descent_plan(const Problem& problem, const ModelPlan& model, const RuleTraits& rule);

}  // namespace trellis
