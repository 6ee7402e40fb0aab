#pragma once

#include <bitset>
#include <string>
#include <vector>

#include <trellis/interface/optimizer.hpp>

namespace trellis {

/// What `train.record` can ask for.
enum Extra : std::uint8_t { gradient_norm_extra, weight_norm_extra, weights_extra, extra_count };

/// A model and an optimizer that fit each other and the data, and what the engine adds to them.
struct Method {
  /// Throws an InputError if they do not fit, or are past a limit.
  explicit Method(const Problem& problem);
  /// Plans the same method for other split sizes, with the same checks.
  void plan(const Problem& problem);

  SplitSizes sizes;
  std::size_t real_bytes;
  const ModelPlugin* model_plugin;
  const OptimizerPlugin* optimizer_plugin;
  ModelPlan model;
  OptimizerPlan optimizer;

  /// Whether a tick, the unit of its records, schedule and patience, is a step and not an epoch.
  bool counts_steps;
  bool has_target_loss;
  bool has_patience;
  std::bitset<extra_count> extras;

  /// The memory of one run in training, and of its data.
  double run_bytes = 0;
  double data_bytes = 0;
  /// The lanes of the widest vector that one of its plugins uses; the plan sets it.
  std::size_t vector_lanes = 1;

  /// The model's, the optimizer's, the extras, and then `epochs`, `steps` if they count, and
  /// `seconds`.
  [[nodiscard]] std::vector<Metric> metrics() const;
  [[nodiscard]] const char* unit() const { return counts_steps ? "steps" : "epochs"; }
  [[nodiscard]] double step_cost() const {
    return optimizer.epoch_cost / optimizer.steps_per_epoch;
  }
  /// Whether a run needs a copy of its epoch's first weights; see `PackTrainer::resume`.
  [[nodiscard]] bool keeps_epoch_start() const {
    return model.state > 0 && optimizer.steps_per_epoch > 1;
  }
  /// Whether the model's state goes back with the best weights, as running statistics must.
  [[nodiscard]] bool keeps_best_state() const { return has_patience && model.has_training_mode; }
  [[nodiscard]] bool ends_early() const {
    return optimizer.ends_early || has_target_loss || has_patience;
  }
};

/// What the model is told about a run.
Problem problem_of(const Settings& settings, const Schema& schema, const SplitSizes& sizes,
                   const Catalog& catalog);

}  // namespace trellis
