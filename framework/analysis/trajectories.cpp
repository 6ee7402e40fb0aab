#include "analysis/trajectories.hpp"

#include <algorithm>
#include <cmath>

namespace trellis::analysis {
namespace {

bool has_trajectory(const Results& results, const std::string& metric) {
  const auto& names = results.trajectory_names();
  return std::find(names.begin(), names.end(), metric) != names.end();
}

/// Per row of the results, the index of the first recorded epoch at the target, or else the number
/// of epochs.
std::vector<std::size_t> first_hits(const Results& results, const Scores& scores, double target,
                                    std::span<const std::size_t> rows) {
  const std::size_t width = results.epochs().size();
  std::vector<std::size_t> hits(results.rows(), width);
  for (const auto piece : pieces_of(results, rows)) {
    const auto values = results.trajectory(scores.metric().name, piece);
    for (std::size_t index = 0; index < piece.size(); ++index) {
      const double* first = values.data() + index * width;
      const auto is_hit = [&](double value) { return scores.cost(value) <= scores.cost(target); };
      hits[piece[index]] = std::find_if(first, first + width, is_hit) - first;
    }
  }
  return hits;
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

std::vector<CurvePoint> learning_curve(const Study& study, ScoreBook& book,
                                       const std::string& metric,
                                       std::span<const std::size_t> rows) {
  const auto& epochs = study.results().epochs();
  const auto recorded = study.results().trajectory(metric, rows);
  const auto finals = book[metric].at(rows);
  const auto ends = book["epochs"].at(rows);

  std::vector<CurvePoint> curve;
  std::vector<double> latest(rows.size(), book[metric].worst());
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
      curve.push_back({quartiles(values), epochs[column]});
    }
  }

  // The longest run may have ended between two records.
  double last_end = 0;
  for (const double end : ends) {
    last_end = std::isfinite(end) ? std::max(last_end, end) : last_end;
  }
  if (!curve.empty() && last_end > static_cast<double>(curve.back().epoch)) {
    values = finals;
    curve.push_back({quartiles(values), static_cast<std::int64_t>(last_end)});
  }
  return curve;
}

std::vector<std::string> add_costs_to_target(const Study& study, ScoreBook& book,
                                             const std::string& metric, double target,
                                             std::span<const std::size_t> rows) {
  const Results& results = study.results();
  require_known("trajectory", metric, results.trajectory_names());
  const Scores& scores = book[metric];
  const auto& epochs = results.epochs();
  const auto hits = first_hits(results, scores, target, rows);

  std::vector<std::string> names;
  for (const std::string cost : {"epochs", "evaluations", "jacobians"}) {
    if (!has_metric(results, cost)) {
      continue;
    }
    const Scores& totals = book[cost];
    const Scores& epochs_done = book["epochs"];
    const bool is_recorded = has_trajectory(results, cost);
    std::vector<double> spent(results.rows(), no_value);
    for (const auto piece : pieces_of(results, rows)) {
      const auto along = is_recorded ? results.trajectory(cost, piece) : std::vector<double>();
      for (std::size_t index = 0; index < piece.size(); ++index) {
        const std::size_t row = piece[index];
        if (!totals.is_measured(piece.subspan(index, 1))) {
          continue;
        }
        if (hits[row] == epochs.size()) {
          spent[row] = scores.cost(scores[row]) <= scores.cost(target) ? totals[row] : infinity;
        } else if (is_recorded) {
          spent[row] = along[index * epochs.size() + hits[row]];
        } else {
          spent[row] = totals[row] * static_cast<double>(epochs[hits[row]]) /
                       std::max(epochs_done[row], 1.0);
        }
      }
    }
    names.push_back(cost + "_to_target");
    book.add({names.back()}, std::move(spent));
  }
  return names;
}

}  // namespace trellis::analysis
