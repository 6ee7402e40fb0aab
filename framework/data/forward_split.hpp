#pragma once

#include <array>

#include "data/split_rule.hpp"

// Splits of rows that keep their order: training rows come before validation rows, and those before
// test rows.
namespace trellis {

struct RowRange {
  std::size_t first = 0;
  std::size_t count = 0;

  [[nodiscard]] std::size_t end() const { return first + count; }
};

/// The rows of each split, for a rule that `keeps_order`. With a history, these are the rows whose
/// targets it may have, and `train_size` is not applied yet.
std::array<RowRange, 3> forward_split(const Dataset& data, const SplitRule& rule);

}  // namespace trellis
