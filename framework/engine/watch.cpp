#include "engine/watch.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/method.hpp"
#include "engine/run_predictions.hpp"
#include "sdk/class_names.hpp"

namespace trellis {
namespace {

bool can_be_watched(const Metric& metric) {
  return metric.has_trajectory && metric.split != Split::test &&
         metric.role != Metric::Role::cost && metric.role != Metric::Role::time;
}

InputError unknown_watch(const Method& method, const std::string& name) {
  const InstrumentCall* source = method.instruments.source_of(name);
  for (const auto& [call, reason] : method.instruments.left_out) {
    if (&call == source) {
      return {"train.watch", call.refusal(reason).what()};
    }
  }
  if (name.starts_with("validation_") && method.sizes[Split::validation] == 0) {
    return {"train.watch",
            "there are no validation rows; set dataset.validation, or give more rows"};
  }
  Words known;
  for (const Metric& metric : method.metrics()) {
    if (can_be_watched(metric)) {
      known.push_back(metric.name);
    }
  }
  return {"train.watch",
          fmt::format("these runs have no metric {}; name a metric plugin with its split, as in "
                      "validation_auc, or a monitor, or one of {}{}",
                      shown(name), abridged(fmt::format("{}", fmt::join(known, ", "))),
                      did_you_mean(name, known))};
}

}  // namespace

Watch find_watch(const Method& method, const std::string& name) {
  const std::vector<Metric> metrics = method.metrics();
  const auto found = std::ranges::find(metrics, name, &Metric::name);
  if (found == metrics.end() ? name.starts_with("test_") : found->split == Split::test) {
    throw InputError("train.watch",
                     "test data never chooses anything; watch the metric on the validation rows");
  }
  if (found == metrics.end()) {
    throw unknown_watch(method, name);
  }
  if (!can_be_watched(*found)) {
    throw InputError("train.watch", fmt::format("{} does not say how good a run is so far", name));
  }
  const std::size_t row = method.rows().of_metrics[found - metrics.begin()];
  return {*found, row, found->split && found->quantity == "loss" && method.model.is_supervised};
}

bool may_be_undefined(const Method& method) {
  const InstrumentCall* call =
      method.watch.is_loss ? nullptr : method.instruments.source_of(method.watch.metric.name);
  return call != nullptr && call->kind == Kind::metric && !call->metric().sums_rows;
}

void check_watch_defined(const Method& method, const Problem& problem, const Data<double>& data,
                         std::uint64_t seed) {
  const Metric& metric = method.watch.metric;
  const InstrumentCall& call = *method.instruments.source_of(metric.name);
  RunPredictions perfect(problem, method.instruments.positive);
  perfect.take_targets(data, *metric.split);
  const Predictions& predictions = perfect.of(call.metric().judges);
  if (!std::isnan(call.metric().bind(call.arguments)(predictions))) {
    return;
  }
  Words reasons;
  const Words classes = class_names(*problem.schema);
  for (std::size_t label = 0; label < classes.size() && !predictions.actual.empty(); ++label) {
    if (std::ranges::count(predictions.actual, label) == 0) {
      reasons.push_back(shown(classes[label]));
    }
  }
  throw InputError(
      "train.watch",
      fmt::format("{} would be undefined with seed {}, on its {}{}; give that split more rows, or "
                  "watch another metric",
                  metric.name, seed, counted(predictions.rows, "row"),
                  reasons.empty() ? ""
                                  : abridged(fmt::format(" without the class {}",
                                                         fmt::join(reasons, " or ")))));
}

}  // namespace trellis
