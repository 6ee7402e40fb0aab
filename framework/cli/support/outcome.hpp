#pragma once

#include "cli/support/command.hpp"
#include "runner/run.hpp"

namespace trellis::cli {

/// Ends a command that has trained: the best settings, the file and its digest, and any failure.
Exit print_outcome(const runner::RunOutcome& outcome, bool shows_ranking = true);

}  // namespace trellis::cli
