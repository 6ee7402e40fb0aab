#include "analysis/trajectories.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace trellis::analysis {
namespace {

/// It reorders `values`, and drops those that are undefined.
CurvePoint point_of(std::vector<double>& values, std::int64_t epoch) {
  std::erase_if(values, [](double value) { return std::isnan(value); });
  const double sum = std::accumulate(values.begin(), values.end(), 0.0);
  return {quartiles(values), sum / static_cast<double>(values.size()), epoch};
}

/// A run that counts epochs has taken that many times its steps an epoch.
Scores steps_of_epochs(const Study& study) {
  const Results& results = study.results();
  const Words names = study.metric_names();
  Scores steps = study.scores("epochs");
  steps.metric.name = "steps";
  if (std::ranges::count(names, steps_per_epoch_name) > 0) {
    std::ranges::transform(
        steps.values, results.metric(steps_per_epoch_name), steps.values.begin(),
        [](double epochs, double each) { return std::isnan(each) ? epochs : epochs * each; });
  }
  return steps;
}

/// What the runs have spent in all, in the `unit` that the user named.
Scores cost_in(const Study& study, const std::string& unit) {
  const Results& results = study.results();
  Words known{"epochs", "steps", "seconds"};
  for (const Metric& metric : results.metrics()) {
    if (metric.role == Metric::Role::cost && std::ranges::count(known, metric.name) == 0) {
      known.push_back(metric.name);
    }
  }
  require_known("cost", unit, known);
  const bool is_derived = unit == "seconds" || (unit == "steps" && results.unit() != unit);
  if (is_derived && std::ranges::count(study.metric_names(), training_seconds_name) == 0) {
    throw InputError(fmt::format(
        "these results are from a Trellis that did not record the {} along a run; run them again",
        unit));
  }
  Scores cost = !is_derived       ? study.scores(unit)
                : unit == "steps" ? steps_of_epochs(study)
                                  : study.scores(std::string(training_seconds_name));
  for (std::size_t setting = 0; setting < study.settings().size(); ++setting) {
    if (!is_derived && !study.applies(cost, setting)) {
      throw InputError(fmt::format("the runs with {} do not count {}; leave them out with --where",
                                   study.describe(setting, false), unit));
    }
  }
  return cost;
}

}  // namespace

std::vector<std::span<const std::size_t>> pieces_of(const Results& results,
                                                    std::span<const std::size_t> rows) {
  constexpr std::size_t values_at_once = 1 << 20;
  const std::size_t size = values_at_once / (results.epochs().size() + 1) + 1;
  std::vector<std::span<const std::size_t>> pieces;
  for (std::size_t first = 0; first < rows.size(); first += size) {
    pieces.push_back(rows.subspan(first, std::min(size, rows.size() - first)));
  }
  return pieces;
}

std::vector<CurvePoint> learning_curve(const Study& study, const std::string& metric,
                                       std::span<const std::size_t> rows) {
  const auto& epochs = study.results().epochs();
  const auto recorded = study.results().trajectory(metric, rows);
  const Scores& scores = study.scores(metric);
  const auto ends = study.scores(study.results().unit()).at(rows);

  std::vector<CurvePoint> curve;
  std::vector<double> finals;
  std::vector<double> latest;
  for (const std::size_t row : rows) {
    finals.push_back(scores.is_undefined(row) ? no_value : scores[row]);
    const bool may_lack_it =
        scores.metric.role == Metric::Role::monitor && !std::isinf(finals.back());
    latest.push_back(may_lack_it ? no_value : scores.cost(infinity));
  }
  std::vector<double> values;
  for (std::size_t column = 0; column < epochs.size(); ++column) {
    bool is_recorded = false;
    for (std::size_t run = 0; run < rows.size(); ++run) {
      const double value = recorded[run * epochs.size() + column];
      if (std::isfinite(value)) {
        latest[run] = value;
        is_recorded = true;
      } else if (std::isinf(finals[run]) || static_cast<double>(epochs[column]) >= ends[run]) {
        latest[run] = finals[run];
      }
    }
    if (is_recorded) {
      values = latest;
      curve.push_back(point_of(values, epochs[column]));
    }
  }

  // The longest run may have ended between two records.
  double last_end = 0;
  for (const double end : ends) {
    last_end = std::isfinite(end) ? std::max(last_end, end) : last_end;
  }
  if (!curve.empty() && last_end > static_cast<double>(curve.back().epoch)) {
    values = finals;
    curve.push_back(point_of(values, static_cast<std::int64_t>(last_end)));
  }
  return curve;
}

Words add_costs_to_target(Study& study, double target) {
  const Results& results = study.results();
  if (study.rankings().values.size() > 1) {
    throw InputError(fmt::format("say with --metric whether the target is for {}",
                                 fmt::join(study.rankings().values, " or ")));
  }
  const Scores& scores = study.ranking_scores(0);
  require_known("trajectory", scores.metric.name, results.trajectory_names());
  const auto is_hit = [&](double value) { return scores.cost(value) <= scores.cost(target); };
  const auto& epochs = results.epochs();
  const Scores& epochs_done = study.scores(study.results().unit());
  const std::string& unit = study.query().cost.empty() ? results.unit() : study.query().cost;
  std::vector<Scores> costs{cost_in(study, unit)};
  Words names{unit};
  for (const Metric& metric : results.metrics()) {
    if (metric.role == Metric::Role::cost && metric.name != unit) {
      names.push_back(metric.name);
      costs.push_back(study.scores(metric.name));
    }
  }

  for (const auto piece : pieces_of(results, study.query().rows)) {
    const auto watched = results.trajectory(scores.metric.name, piece);
    for (Scores& cost : costs) {
      const bool is_recorded = cost.metric.has_trajectory;
      const auto along =
          is_recorded ? results.trajectory(cost.metric.name, piece) : std::vector<double>();
      for (std::size_t index = 0; index < piece.size(); ++index) {
        const auto curve = std::span(watched).subspan(index * epochs.size(), epochs.size());
        const std::size_t hit = std::ranges::find_if(curve, is_hit) - curve.begin();
        double& spent = cost.values[piece[index]];
        if (scores.is_undefined(piece[index])) {
          spent = no_value;
        } else if (hit == epochs.size()) {
          spent += is_hit(scores[piece[index]]) ? 0 : infinity;
        } else if (is_recorded) {
          spent = along[index * epochs.size() + hit];
        } else {
          spent =
              spent * static_cast<double>(epochs[hit]) / std::max(epochs_done[piece[index]], 1.0);
        }
      }
    }
  }
  for (std::size_t index = 0; index < costs.size(); ++index) {
    const bool may_be_undefined = scores.metric.role == Metric::Role::monitor;
    study.add_metric({.name = names[index] += "_to_target",
                      .split = scores.metric.split,
                      .role = may_be_undefined ? Metric::Role::monitor : Metric::Role::score},
                     std::move(costs[index].values));
  }
  return names;
}

}  // namespace trellis::analysis
