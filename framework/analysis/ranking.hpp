#pragma once

#include "analysis/study.hpp"

namespace trellis::analysis {

/// Each problem's settings in the order of its ranking metric.
struct Ranking {
  explicit Ranking(const Study& study);

  /// Of its ranking metric, per setting.
  std::vector<ScoreStatistics> statistics;
  /// Per problem, best first.
  std::vector<std::vector<std::size_t>> order;
};

/// Whether every run trained on its validation rows too.
bool is_refitted(const Results& results);

/// The held-out figures to show beside a ranking by `metric`.
Words held_out_metrics(const Study& study, const Metric& metric);

/// A model's own figure, such as a recall rate, that every setting has and none is ranked by; empty
/// if there is none.
std::string own_metric(const Study& study);

/// Says what ranks the settings, and what to keep in mind about that.
Words ranking_notes(const Study& study);

}  // namespace trellis::analysis
