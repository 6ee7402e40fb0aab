#include "engine/method.hpp"

#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include <fmt/format.h>

#include <trellis/history.hpp>
#include <trellis/interface/offers.hpp>
#include <trellis/objective.hpp>

#include "engine/resources.hpp"
#include "records/roles.hpp"

namespace trellis {

Problem problem_of(const Settings& settings, const Schema& schema, const SplitSizes& sizes,
                   const Catalog& catalog) {
  const bool is_float32 = settings.is("experiment.precision", "float32");
  return {settings.under("model"), &schema, sizes, is_float32 ? sizeof(float) : sizeof(double),
          &catalog};
}

Method::Method(const Problem& problem, std::size_t rarer_class)
    : real_bytes(problem.real_bytes),
      model_plugin(&problem.chosen<ModelPlugin>("model.type")),
      optimizer_plugin(&problem.chosen<OptimizerPlugin>("optimizer.type")),
      counts_steps(problem.settings.has("train.steps")),
      has_target_loss(problem.settings.has("train.target_loss")),
      has_patience(problem.settings.has("train.patience")),
      has_batches(!counts_steps && problem.settings.real_or("train.batch", 0) > 0),
      instruments(problem, rarer_class),
      watched_name(problem.settings.has("train.watch") ? problem.settings.text("train.watch")
                                                       : "") {
  plan(problem);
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
  if (has_patience && watched_name.empty() && sizes[Split::validation] == 0) {
    throw InputError("train.patience",
                     "patience watches the validation loss, but there are no validation rows; set "
                     "dataset.validation, or give more rows");
  }
  if ((has_patience || has_target_loss) && !offers(model, Losses<double>::offer_name)) {
    throw InputError(has_patience ? "train.patience" : "train.target_loss",
                     "this model has no loss to watch");
  }
  instruments.plan(problem, model, optimizer);
  for (const PlannedMonitor& monitor : instruments.monitors) {
    if (monitor.name == watched_name && monitor.plan.batch_losses > 0 && shapes_loss(problem)) {
      throw InputError("train.watch",
                       "the loss of a batch has the class weights and label smoothing in it, so it "
                       "cannot compare runs; watch train_loss");
    }
  }
  settle_metrics();
  estimate_memory(problem);
}

void Method::merge(const Method& other) {
  instruments.merge(other.instruments);
  settle_metrics();
  run_bytes = std::max(run_bytes, other.run_bytes);
  data_bytes = std::max(data_bytes, other.data_bytes);
  shareable_bytes = std::min(shareable_bytes, other.shareable_bytes);
  vector_lanes = std::max(vector_lanes, other.vector_lanes);
}

void Method::settle_metrics() {
  if (const MetricRows at = rows(); at.own - at.monitors > most_series) {
    throw InputError(
        "train.record",
        fmt::format("the monitors would record over {} numbers at a time; choose fewer, "
                    "or record `weights`, which has no such limit",
                    most_series));
  }
  if (!instruments.monitors.empty() ||
      !std::ranges::all_of(instruments.metrics, &InstrumentCall::is_standard)) {
    std::set<std::string> names;
    for (const Metric& metric : metrics()) {
      const bool is_new = names.insert(metric.name).second;
      if (const InstrumentCall* call = is_new ? nullptr : instruments.source_of(metric.name)) {
        throw call->refusal(fmt::format("another metric is named {} too", metric.name));
      }
    }
  }
  watch = watched_name.empty()
              ? Watch{{.name = std::string(default_watch), .split = Split::validation}, 0, true}
              : find_watch(*this, watched_name);
}

void Method::estimate_memory(const Problem& problem) {
  // In doubles, so that an absurd size cannot wrap around. A checkpoint holds the state again.
  const double updates = instruments.any_monitor(&MonitorPlan::needs_update) ? 1 : 0;
  const double with_best = (1 + updates) * model.weights + instruments.batch_losses();
  const double state = (has_patience ? 2 : 1) * with_best +
                       (keeps_epoch_start() ? model.weights : 0) +
                       (keeps_best_state() ? 2.0 : 1.0) * model.state + optimizer.state;
  run_bytes = (state + model.scratch + optimizer.scratch) * real_bytes + state * sizeof(double);
  const double rows = std::accumulate(sizes.rows.begin(), sizes.rows.end(), 0.0);
  data_bytes = rows * (problem.schema->inputs + problem.schema->target_width()) * real_bytes;
  // A model that takes positions reads its rows only in blocks. It then holds a number for each.
  shareable_bytes = model.takes_positions
                        ? rows * (problem.schema->inputs * real_bytes - sizeof(std::uint32_t))
                        : 0;
  if (instruments.any_monitor(&MonitorPlan::needs_gradient) ||
      instruments.any_monitor(&MonitorPlan::needs_layers)) {  // for the `Twin`
    run_bytes += (8.0 * model.weights + model.scratch) * sizeof(double);
    data_bytes *= real_bytes < sizeof(double) ? 3 : 1;
    shareable_bytes = 0;
  }
  if (const double history = history_of(*problem.schema, problem.settings); history > 1) {
    data_bytes -= std::exchange(shareable_bytes, 0) * (1 - 2 / history);  // its rows, in float64
  }
  if (std::ranges::any_of(instruments.metrics,
                          [](const InstrumentCall& call) { return !call.metric().sums_rows; })) {
    run_bytes += 2.0 * std::ranges::max(sizes.rows) * problem.schema->outputs *
                 (real_bytes + sizeof(double));
  }
  if (run_bytes + data_bytes > memory_limit()) {
    throw InputError("optimizer.type",
                     fmt::format("one run of this optimizer on {} needs "
                                 "{:.3g} GB of memory, and there is {:.3g} GB",
                                 counted(model.weights, "weight"), (run_bytes + data_bytes) / 1e9,
                                 memory_limit() / 1e9));
  }
}

MetricRows Method::rows() const {
  const std::size_t losses =
      model.is_supervised ? splits.size() - std::ranges::count(sizes.rows, 0) : 0;
  const std::size_t scores = instruments.metrics.size();
  MetricRows at{.optimizer = model.metrics.size()};
  at.scores = at.optimizer + optimizer.metrics.size();
  at.own = at.monitors = at.scores + losses * scores;
  for (const PlannedMonitor& monitor : instruments.monitors) {
    at.own += monitor.plan.names.size();
  }
  at.end = at.own + MetricRows::own_count;

  at.of_metrics.reserve(at.end);
  const auto add = [&](std::size_t first, std::size_t end) {
    for (; first < end; ++first) {
      at.of_metrics.push_back(first);
    }
  };
  for (std::size_t loss = 0; loss < losses; ++loss) {
    add(loss, loss + 1);
    add(at.scores + loss * scores, at.scores + (loss + 1) * scores);
  }
  add(losses, at.scores);
  add(at.monitors, at.end);
  std::erase_if(at.of_metrics, [&](std::size_t row) {
    return (row == at.own + MetricRows::best_epoch && !has_patience) ||
           (row == at.own + MetricRows::steps_per_epoch && !has_batches) ||
           (row == at.own + MetricRows::steps && !counts_steps);
  });
  return at;
}

std::vector<Metric> Method::metrics() const {
  const MetricRows at = rows();
  std::vector<Metric> by_row;
  by_row.reserve(at.end);
  by_row = model.metrics;
  by_row.insert(by_row.end(), optimizer.metrics.begin(), optimizer.metrics.end());
  std::ranges::move(instruments.measured(sizes), std::back_inserter(by_row));
  by_row.insert(by_row.end(),
                {{.name = std::string(best_epoch_name),
                  .has_trajectory = false,
                  .role = Metric::Role::monitor},
                 {.name = std::string(steps_per_epoch_name),
                  .has_trajectory = false,
                  .role = Metric::Role::monitor},
                 {.name = "epochs", .has_trajectory = false, .role = Metric::Role::cost},
                 {.name = "steps", .has_trajectory = false, .role = Metric::Role::cost},
                 {.name = std::string(training_seconds_name), .role = Metric::Role::time},
                 {.name = "seconds", .has_trajectory = false, .role = Metric::Role::time}});
  std::vector<Metric> all;
  all.reserve(at.of_metrics.size());
  for (const std::size_t row : at.of_metrics) {
    all.push_back(with_default_roles(std::move(by_row[row])));
  }
  return all;
}

}  // namespace trellis
