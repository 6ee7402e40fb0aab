// What is fitted on the training rows: the means for missing cells, and the scaling.
#pragma once

#include <span>
#include <vector>

#include "data/encoded_rows.hpp"
#include "data/split_rule.hpp"

namespace trellis {

std::vector<double> fit_fill(EncodedRows& encoded, RowNumbers rows);

/// The ascending rows that one run trains on. `fill` may be empty.
struct FittedRows {
  RowNumbers rows;
  std::span<const double> fill;
};

/// A scaling for each of `parts`, which go through the table side by side, so that it comes from
/// memory once for them all. No bit of one depends on the others.
std::vector<Scaling> fit_scalings(EncodedRows& encoded, std::span<const FittedRows> parts,
                                  Scale scale);

}  // namespace trellis
