#pragma once

#include <cstdint>

#include <trellis/dataset.hpp>

#include "data/encoded_rows.hpp"
#include "data/split.hpp"

namespace trellis {

/// Splits, encodes, fills and scales. Whatever is fitted sees only the training rows. With
/// `tables`, which are those of `data`, the result shares its inputs instead of holding a copy.
template <class T>
Data<T> prepare_data(const Dataset& data, const SplitRule& rule, std::uint64_t seed,
                     EncodedTables* tables = nullptr);

}  // namespace trellis
