#pragma once

#include <string>
#include <vector>

#include "analysis/comparison.hpp"

// What a comparison says in words.
namespace trellis::analysis {

/// Which problem it is, what is reported, and how the variants were tuned.
std::vector<std::string> introduction(const Comparison& comparison, const Contest& contest);

/// Names the winner, or says why there is none.
std::string verdict(const Comparison& comparison, const Contest& contest);

/// The end of the verdict: which rows it is about, if not the data at large.
std::string scope(const Contest& contest);

/// What could make the verdict unfair.
std::vector<std::string> warnings(const Comparison& comparison, const Contest& contest);

}  // namespace trellis::analysis
