#include "analysis/baseline.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "analysis/ranking.hpp"

namespace trellis::analysis {

bool has_forecasts(const Results& results) {
  return std::ranges::count(results.parameter_keys(), "dataset.horizon") > 0;
}

std::optional<LastValue> last_value(const Study& study, std::size_t setting) {
  constexpr std::size_t most_runs_read = 256;
  LastValue found;
  std::vector<double> scores;
  for (const std::size_t run : evenly_spaced(study.settings()[setting], most_runs_read)) {
    if (study.results().status(run) == Status::failed) {
      continue;
    }
    const StoredNetwork network = study.results().network(run);
    const auto stored = std::ranges::find(network.outputs, "last_value_scores", &Output::name);
    if (stored == network.outputs.end()) {
      return std::nullopt;
    }
    const bool has_classes =
        network.schema.task == Task::classification || !network.schema.two_values.empty();
    found.quantity = has_classes ? "accuracy" : "rmse";
    std::size_t split = splits.size() - 1;
    while (split > 0 && std::isnan(stored->values.at(split))) {
      --split;
    }
    found.split = splits[split];
    scores.push_back(stored->values.at(split));
  }
  if (scores.empty()) {
    return std::nullopt;
  }
  found.score = quartiles(scores).median;
  return found;
}

Words last_value_notes(const Study& study) {
  constexpr std::size_t most_problems = 10;
  if (!has_forecasts(study.results())) {
    return {};
  }
  Words sentences;
  const Ranking ranking(study);
  for (std::size_t problem = 0; problem < std::min(ranking.order.size(), most_problems);
       ++problem) {
    const std::size_t best = ranking.order[problem].front();
    const auto baseline = last_value(study, best);
    const std::string metric =
        baseline ? study.on_split({.quantity = baseline->quantity, .split = baseline->split},
                                  baseline->split)
                 : "";
    if (!metric.empty()) {
      const std::string name = study.describe(best, true);
      sentences.push_back(
          fmt::format("{} the last value has {} {:.4g}, and the best setting {:.4g}.",
                      name.empty() ? "Repeating" : "For " + name + ", repeating", metric,
                      baseline->score, study.statistics(study.scores(metric), best).median));
    }
  }
  return sentences;
}

}  // namespace trellis::analysis
