#pragma once

#include "analysis/study.hpp"
#include "runner/run.hpp"

namespace trellis::runner {

/// Trains the best setting of each problem on its training and validation rows together, once for
/// each seed and outer fold. Where it stopped early, it trains for its median `best_epoch`.
///
/// The output is by default NAME.refit.h5, beside the results.
RunOutcome refit(const Results& results, const analysis::Query& query, const Options& options = {});

}  // namespace trellis::runner
