#pragma once

#include <optional>
#include <span>

#include <trellis/interface/group_tensor.hpp>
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
  TensorStateHook tensor_state = nullptr;
  std::size_t temporaries = 0;
  /// Its own.
  Parameters (*parameters)() = nullptr;
  bool (*decouples_decay)(const Settings&, const GroupTensor&) = nullptr;

  /// A rule that declares one of the `descent_parameters` itself also applies it itself.
  [[nodiscard]] bool declares(std::string_view name) const;
};

/// Weights that a rule is called for, as if they were the whole model.
struct ParameterGroup : WeightGroup {
  /// Both cover all its weights, and count from its first. Each stretch of weights outside the
  /// model's matrices is a layer without inputs.
  std::vector<Layer> layers;
  std::vector<WeightTensor> tensors;
  /// Its elements of `State::optimizer`.
  std::size_t state_offset = 0;
  std::size_t state_size = 0;
  /// Its place among the groups.
  std::size_t index = 0;
  /// Whether `decay = matrices` takes `weight_decay` from all of it.
  bool is_exempt = false;
};

/// `train.epochs`, batches, and what combines with any rule: schedule, clipping and decay.
Parameters descent_parameters();
/// The key `optimizer.decay`, and whether it lets a tensor decay.
Parameter decay_parameter();
inline bool is_decayed(const WeightTensor& tensor, std::string_view decay) {
  return tensor.shape.size() > 1 || decay != "matrices";
}

/// Neighbouring weights that `optimizer.decay` treats alike.
struct DecayStretch : WeightRange {
  bool is_exempt = false;
};
/// They cover `count` weights that are the `tensors`.
std::vector<DecayStretch> decay_stretches(const Settings& settings, const RuleTraits& rule,
                                          std::span<const WeightTensor> tensors, std::size_t count);

/// `group`, with the state that `rule` keeps for it from `state_offset` on.
ParameterGroup parameter_group(const Settings& settings, const ModelPlan& model,
                               const WeightGroup& group, const RuleTraits& rule,
                               std::size_t state_offset);
/// The model's groups, or one of all its weights. For a rule that applies `weight_decay` itself,
/// they are divided where that is taken from some of the weights.
std::vector<ParameterGroup> parameter_groups(const Problem& problem, const ModelPlan& model,
                                             const RuleTraits& rule);
/// The rows of a batch.
std::size_t batch_rows(const Problem& problem);
/// The elements of `State::scalars` that the schedule keeps for each group.
std::size_t schedule_state_size(const Problem& problem);
/// `scratch` gives the elements that the rule needs for a group with those layers.
OptimizerPlan descent_plan(const Problem& problem, const ModelPlan& model, const RuleTraits& rule,
                           std::size_t (*scratch)(const std::vector<Layer>&));

}  // namespace trellis
