#pragma once

#include "runner/options.hpp"

namespace trellis::cli {

/// From now on Ctrl-C and SIGTERM end the process with status 130 and a word on how to go on.
/// Training first gets a moment to save checkpoints; the store is safe at any moment.
void exit_on_interruption();

/// Shows the runner's notes and progress on standard error, and has crashes explained.
void attach_console(runner::Options& options);

}  // namespace trellis::cli
