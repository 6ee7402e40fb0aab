#pragma once

#include <string>
#include <vector>

#include <trellis/interface/optimizer.hpp>

#include "engine/instruments.hpp"
#include "engine/watch.hpp"

namespace trellis {

/// Where a pack keeps its measurements, as rows of [lane]. The model's start at row 0.
struct MetricRows {
  /// The rows of the engine's own metrics count from `own`.
  enum Own : std::uint8_t {
    best_epoch,
    steps_per_epoch,
    epochs,
    steps,
    training_seconds,
    seconds,
    own_count
  };

  std::size_t optimizer = 0;
  std::size_t scores = 0;
  std::size_t monitors = 0;
  std::size_t own = 0;
  std::size_t end = 0;
  /// For each of `Method::metrics`.
  std::vector<std::size_t> of_metrics;
};

/// A model and an optimizer that fit each other and the data, and what the engine adds to them.
struct Method {
  /// Throws an InputError if they do not fit, or are past a limit.
  Method(const Problem& problem, std::size_t rarer_class);
  /// Plans the same method for other split sizes, with the same checks.
  void plan(const Problem& problem);
  /// Makes it measure all that `other`, which is for the same runs, does.
  void merge(const Method& other);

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
  /// Whether it counts epochs that may have several steps.
  bool has_batches;
  Instruments instruments;
  /// The value of `train.watch`, which then ranks too; or empty.
  std::string watched_name;
  Watch watch;

  /// The memory of one run in training, and of its data.
  double run_bytes = 0;
  double data_bytes = 0;
  /// The part of that which it does without where runs share their inputs.
  double shareable_bytes = 0;
  /// The lanes of the widest vector that one of its plugins uses; the plan sets it.
  std::size_t vector_lanes = 1;

  /// Each split's loss and scores, the model's others, the optimizer's, the monitors' and the
  /// engine's own.
  [[nodiscard]] std::vector<Metric> metrics() const;
  [[nodiscard]] MetricRows rows() const;
  [[nodiscard]] const std::string& ranking() const {
    return watched_name.empty() ? model.ranking : watched_name;
  }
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

 private:
  /// Checks the names of the metrics, and finds the watched one among them.
  void settle_metrics();
  void estimate_memory(const Problem& problem);
};

/// What the model is told about a run.
Problem problem_of(const Settings& settings, const Schema& schema, const SplitSizes& sizes,
                   const Catalog& catalog);

}  // namespace trellis
