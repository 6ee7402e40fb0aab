#include <algorithm>

#include <trellis/interface/descent.hpp>
#include <trellis/interface/offers.hpp>

namespace trellis {

Parameters descent_parameters() {
  return combine(
      {
          PluginName{"schedule", Kind::schedule, no_default,
                     "Changes `lr` after each epoch, or step"}
              .or_words({"none"}),
          Real{"clip_norm", no_default, "Shrink a gradient to at most this length", positive},
          Real{"weight_decay", 0, "Add this multiple of the weights to the gradient", non_negative},
          Integer{"train.batch", no_default, "Rows a step; 1 is online training", at_least_one}
              .or_words({"full"}),
          Flag{"train.shuffle", true, "Take the rows in a new order each epoch"},
      },
      length_parameters());
}

std::vector<Layer> covering_layers(const ModelPlan& model) {
  std::vector<Layer> layers;
  const auto cover_until = [&](std::size_t end) {
    if (const std::size_t first = layers.empty() ? 0 : layers.back().end(); first < end) {
      layers.push_back({.offset = first, .outputs = end - first, .has_bias = true});
    }
  };
  for (const Layer& layer : model.layers) {
    cover_until(layer.offset);
    layers.push_back(layer);
  }
  cover_until(model.weights);
  return layers;
}

std::size_t batch_rows(const Problem& problem) {
  const auto rows = static_cast<double>(problem.train_rows());
  return static_cast<std::size_t>(std::min(rows, problem.settings.real_or("train.batch", rows)));
}

OptimizerPlan descent_plan(const Problem& problem, const ModelPlan& model, const RuleTraits& rule) {
  require<Gradients>(problem, model);
  if (!problem.settings.has("lr") && !problem.settings.is("schedule", "none")) {
    throw problem.settings.error("schedule", "this optimizer has no `lr` for a schedule to change");
  }
  constexpr double nanoseconds_per_number = 0.1;
  const std::size_t numbers_updated = model.weights * (1 + rule.weight_state);
  const std::size_t steps = divide_up(problem.train_rows(), batch_rows(problem));
  std::vector<Metric> metrics{evaluations_metric};
  for (const char* name : rule.trajectories) {
    metrics.push_back({name});
  }
  return {.epochs = problem.settings.integer(problem.length_key()),
          .state = rule.weight_state * padded(model.weights) + rule.run_state,
          .scratch = model.weights + problem.train_rows(),
          .metrics = metrics,
          .epoch_cost = model.pass_cost + nanoseconds_per_number * steps * numbers_updated,
          .steps_per_epoch = static_cast<std::int64_t>(steps)};
}

}  // namespace trellis
