#pragma once

#include <cstdint>

#include <trellis/dataset.hpp>

#include "data/encoded_rows.hpp"
#include "data/split.hpp"

namespace trellis {

struct WantedSplit {
  SplitRule rule;
  std::uint64_t seed = 0;
};

/// Splits, encodes, fills and scales, for each of `wanted`. Whatever is fitted sees only the
/// training rows. With `tables`, which are those of `data`, the result shares its inputs instead of
/// holding a copy.
template <class T>
std::vector<Data<T>> prepare_data(const Dataset& data, std::span<const WantedSplit> wanted,
                                  EncodedTables* tables = nullptr);

}  // namespace trellis
