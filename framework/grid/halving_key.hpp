#pragma once

#include "grid/grid.hpp"

namespace trellis {

inline constexpr std::string_view halving_key = "experiment.halving";

/// The factor of successive halving, or 0. Throws a located InputError if it is not valid.
std::size_t read_halving(const Grid& grid);

}  // namespace trellis
