#pragma once

#include "cli/support/command.hpp"
#include "runner/run.hpp"
#include "store/results.hpp"

namespace trellis::cli {

/// Ends a command that has trained: the best settings, the file and its digest, and any failure.
Exit print_outcome(const runner::RunOutcome& outcome, bool shows_ranking = true);

/// Names the first run that failed, if any did, and gives the status that goes with that.
Exit report_failed_runs(const Results& results);

}  // namespace trellis::cli
