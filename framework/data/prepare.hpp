#pragma once

#include <cstdint>

#include <trellis/dataset.hpp>

#include "data/split.hpp"

namespace trellis {

/// Splits, encodes, fills and scales. Whatever is fitted sees only the training rows.
template <class T>
Data<T> prepare_data(const Dataset& data, const SplitRule& rule, std::uint64_t seed);

}  // namespace trellis
