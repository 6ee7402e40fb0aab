// For datasets of millions of numbers.
#pragma once

#include <span>
#include <vector>

namespace trellis {

/// As `reserve`, on huge pages: small ones take longer to map than to fill.
void reserve_large(std::vector<double>& values, std::size_t size);

/// Whether none is NaN or infinite, at the speed of memory.
bool are_all_finite(std::span<const double> values);

}  // namespace trellis
