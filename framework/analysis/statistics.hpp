#pragma once

#include <span>

namespace trellis {

/// The value a share `q` of the way through `sorted`, interpolated as NumPy does.
double quantile(std::span<const double> sorted, double q);

}  // namespace trellis
