#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "data/split_rule.hpp"

namespace trellis {

/// Row numbers per split, ascending. With a history, they are those of the samples' targets.
struct RowPartition {
  std::array<std::vector<std::uint32_t>, 3> rows;
  /// Whether the test rows are those of `Dataset::test`.
  bool has_own_test = false;

  [[nodiscard]] const Rows& source(const Dataset& data, Split split) const {
    return split == Split::test && has_own_test ? data.test : data.rows;
  }
};

RowPartition partition(const Dataset& data, const SplitRule& rule, std::uint64_t seed);
/// The sizes of `partition`, without its work where they follow from the number of rows.
SplitSizes count_rows(const Dataset& data, const SplitRule& rule, std::uint64_t seed);

}  // namespace trellis
