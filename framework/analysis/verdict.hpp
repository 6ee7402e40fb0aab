#pragma once

#include "analysis/comparison.hpp"

// What a comparison says in words.
namespace trellis::analysis {

/// The variant's value of the compared key.
std::string variant_name(const Comparison& comparison, const Variant& variant);

/// As "optimizer.lr = 1 is the highest tried", for each such key of the variant's best setting.
Words edges_of(const Study& study, const Variant& variant);

/// The fewest pairs with which one of so many signed-rank tests can be significant.
std::size_t fewest_pairs(std::size_t tests);

/// Which problem it is, what is reported, and how the variants were tuned.
Words introduction(const Comparison& comparison, const ProblemComparison& problem);

/// Names the winner or says why there is none, and then what could make that unfair.
Words conclusion(const Comparison& comparison, const ProblemComparison& problem);

}  // namespace trellis::analysis
