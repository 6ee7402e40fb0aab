#include "analysis/trajectories.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace trellis::analysis {
namespace {

/// It reorders `values`.
CurvePoint point_of(std::span<double> values, std::int64_t epoch) {
  const double sum = std::accumulate(values.begin(), values.end(), 0.0);
  return {quartiles(values), sum / static_cast<double>(values.size()), epoch};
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
  const auto finals = study.scores(metric).at(rows);
  const auto ends = study.scores(study.results().unit()).at(rows);

  std::vector<CurvePoint> curve;
  std::vector<double> latest(rows.size(), study.scores(metric).cost(infinity));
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
  std::vector<Scores> costs{epochs_done};
  for (const Metric& metric : results.metrics()) {
    if (metric.role == Metric::Role::cost && metric != epochs_done.metric) {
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
        if (hit == epochs.size()) {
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
  Words names;
  for (Scores& cost : costs) {
    names.push_back(cost.metric.name + "_to_target");
    study.add_metric({.name = names.back(), .split = scores.metric.split}, std::move(cost.values));
  }
  return names;
}

}  // namespace trellis::analysis
