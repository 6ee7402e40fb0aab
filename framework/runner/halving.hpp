#pragma once

#include "runner/options.hpp"
#include "store/results_writer.hpp"

namespace trellis::runner {

/// Gives every run that `writer` lacks a record, by successive halving. Returns how many of them
/// it pruned.
///
/// Each decision is that of a grid with nothing stored. A stored run that has ended is never
/// replaced, but it is trained again as far as a decision needs.
std::size_t train_by_halving(store::ResultsWriter& writer, const Plan& plan,
                             const Options& options);

}  // namespace trellis::runner
