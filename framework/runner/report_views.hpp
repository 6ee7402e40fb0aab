#pragma once

#include "engine/plan.hpp"
#include "report/view.hpp"
#include "store/results.hpp"

// Reads the [report] sections of an experiment.
namespace trellis::runner {

/// Throws a located InputError if they ask for something that the grid will not have.
void check_views(const Experiment& experiment, const Plan& plan);

/// Of the experiment that the results hold: the page's view, and then its figures'. What these
/// results cannot show is left out, with a warning.
std::vector<analysis::View> stored_views(const Results& results, Words& warnings);

}  // namespace trellis::runner
