#pragma once

#include "analysis/study.hpp"

namespace trellis::analysis {

/// Cuts `rows` into pieces whose trajectories are small enough to hold at once.
std::vector<std::span<const std::size_t>> pieces_of(const Results& results,
                                                    std::span<const std::size_t> rows);

struct CurvePoint : Quartiles {
  double mean = no_value;
  std::int64_t epoch = 0;
};

/// The learning curve of the runs in `rows`, at each epoch that one of them recorded.
///
/// A run that has ended keeps its final value, and a failure counts as the worst from where its
/// record ends, so the curve never improves because runs drop out of it. A sound run is left out
/// where the metric is undefined for it.
std::vector<CurvePoint> learning_curve(const Study& study, const std::string& metric,
                                       std::span<const std::size_t> rows);

/// Adds to `study` what each run spent until the ranking metric reached `target`, as far as its
/// record shows: `epochs_to_target`, and likewise the other costs that the results count. A miss is
/// infinite. Returns the names, with that of the query's `cost` first.
Words add_costs_to_target(Study& study, double target);

}  // namespace trellis::analysis
