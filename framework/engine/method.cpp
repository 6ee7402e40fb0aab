#include "engine/method.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <trellis/interface/offers.hpp>

#include "engine/resources.hpp"
#include "records/roles.hpp"

namespace trellis {

Problem problem_of(const Settings& settings, const Schema& schema, const SplitSizes& sizes,
                   const Catalog& catalog) {
  const bool is_float32 = settings.is("experiment.precision", "float32");
  return {settings.under("model"), &schema, sizes, is_float32 ? sizeof(float) : sizeof(double),
          &catalog};
}

Method::Method(const Problem& problem)
    : real_bytes(problem.real_bytes),
      model_plugin(&problem.chosen<ModelPlugin>("model.type")),
      optimizer_plugin(&problem.chosen<OptimizerPlugin>("optimizer.type")),
      counts_steps(problem.settings.has("train.steps")),
      has_target_loss(problem.settings.has("train.target_loss")),
      has_patience(problem.settings.has("train.patience")) {
  plan(problem);
  const Words known{"gradient_norm", "weight_norm", "weights"};
  for (const std::string& extra : problem.settings.items("train.record")) {
    const auto found = std::ranges::find(known, extra);
    if (found == known.end()) {
      throw InputError("train.record",
                       fmt::format("'{}' cannot be recorded (accepted: {}){}", extra,
                                   fmt::join(known, " "), did_you_mean(extra, known)));
    }
    extras.set(found - known.begin());
  }
  // Like any key, it applies where it can: a grid may mix models with and without a gradient.
  if (!offers(model, Gradients<double>::offer_name)) {
    extras.reset(gradient_norm_extra);
  }
}

void Method::plan(const Problem& problem) {
  sizes = problem.sizes;
  model = model_plugin->plan(problem);
  if (problem.schema->has_class_indices && !model.takes_positions) {
    throw InputError("model.type",
                     "this dataset has a class at every position, which this model cannot learn; "
                     "use `type = network`");
  }
  if (model.weights > most_weights) {
    throw InputError("model.type", fmt::format("the model has {} weights, and the limit is {}",
                                               model.weights, most_weights));
  }
  Problem for_optimizer = problem;
  for_optimizer.settings = problem.settings.under("optimizer");
  optimizer = optimizer_plugin->plan(for_optimizer, model);
  if (has_patience && sizes[Split::validation] == 0) {
    throw InputError("train.patience",
                     "patience watches the validation loss, but there are no validation rows; set "
                     "dataset.validation, or give more rows");
  }
  if ((has_patience || has_target_loss) && !offers(model, Losses<double>::offer_name)) {
    throw InputError(has_patience ? "train.patience" : "train.target_loss",
                     "this model has no loss to watch");
  }

  // In doubles, so that an absurd size cannot wrap around. A checkpoint holds the state again.
  const double copies = 1 + (has_patience ? 1 : 0) + (keeps_epoch_start() ? 1 : 0);
  const double state =
      copies * model.weights + (keeps_best_state() ? 2.0 : 1.0) * model.state + optimizer.state;
  run_bytes = (state + model.scratch + optimizer.scratch) * real_bytes + state * sizeof(double);
  data_bytes = std::accumulate(sizes.rows.begin(), sizes.rows.end(), 0.0) *
               (problem.schema->inputs + problem.schema->target_width()) * real_bytes;
  if (run_bytes + data_bytes > memory_limit()) {
    throw InputError("optimizer.type", fmt::format("one run of this optimizer on {} weights needs "
                                                   "{:.3g} GB of memory, and there is {:.3g} GB",
                                                   model.weights, (run_bytes + data_bytes) / 1e9,
                                                   memory_limit() / 1e9));
  }
}

std::vector<Metric> Method::metrics() const {
  std::vector<Metric> all = model.metrics;
  all.insert(all.end(), optimizer.metrics.begin(), optimizer.metrics.end());
  if (extras[gradient_norm_extra]) {
    all.push_back({.name = "gradient_norm", .role = Metric::Role::monitor});
  }
  if (extras[weight_norm_extra]) {
    all.push_back({.name = "weight_norm", .role = Metric::Role::monitor});
  }
  all.push_back({.name = "epochs", .has_trajectory = false, .role = Metric::Role::cost});
  if (counts_steps) {
    all.push_back({.name = "steps", .has_trajectory = false, .role = Metric::Role::cost});
  }
  all.push_back({.name = "seconds", .has_trajectory = false, .role = Metric::Role::time});
  std::ranges::transform(all, all.begin(), with_default_roles);
  return all;
}

}  // namespace trellis
