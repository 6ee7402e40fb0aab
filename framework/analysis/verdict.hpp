#pragma once

#include "analysis/comparison.hpp"

// What a comparison says in words.
namespace trellis::analysis {

/// Which problem it is, what is reported, and how the variants were tuned.
Words introduction(const Comparison& comparison, const ProblemComparison& problem);

/// Names the winner or says why there is none, and then what could make that unfair.
Words conclusion(const Comparison& comparison, const ProblemComparison& problem);

}  // namespace trellis::analysis
