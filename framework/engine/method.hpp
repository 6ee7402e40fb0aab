#pragma once

#include <string>
#include <vector>

#include <trellis/interface/optimizer.hpp>

namespace trellis {

/// The stated limit on a model's size.
inline constexpr std::size_t most_weights = 100'000'000;

/// A model and an optimizer that fit each other and the data, and what the engine adds to them.
struct Method {
  /// Throws an InputError if they do not fit, or are past a limit.
  Method(const Settings& settings, const Schema& schema, const SplitSizes& split_sizes,
         const Catalog& catalog);

  SplitSizes sizes;
  std::size_t real_bytes;
  const ModelPlugin* model_plugin;
  const OptimizerPlugin* optimizer_plugin;
  ModelPlan model;
  OptimizerPlan optimizer;

  bool has_target_loss;
  bool has_patience;
  bool records_gradient_norm = false;
  bool records_weight_norm = false;
  bool records_weights = false;

  /// The memory of one run in training, and of its data.
  double run_bytes = 0;
  double data_bytes = 0;
  /// The lanes of the widest vector that one of its plugins uses; the plan sets it.
  std::size_t vector_lanes = 1;

  /// The model's, the optimizer's, the extras, and then `epochs` and `seconds`.
  [[nodiscard]] std::vector<Metric> metrics() const;
  [[nodiscard]] bool ends_early() const {
    return optimizer.ends_early || has_target_loss || has_patience;
  }

 private:
  void read_extras(const Settings& settings);
  void check_needs() const;
};

/// What the plugin of `section` is told about a run.
Problem problem_of(const Settings& settings, std::string_view section, const Schema& schema,
                   const SplitSizes& sizes, const Catalog& catalog);

}  // namespace trellis
