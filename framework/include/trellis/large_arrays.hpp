// For datasets of millions of numbers.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace trellis {

/// As `reserve`, on huge pages: small ones take longer to map than to fill.
void reserve_large(std::vector<double>& values, std::size_t size);

/// The `grid_point`s from the `first` on, of `count` in all.
void grid_points(double low, double high, std::size_t first, std::size_t count,
                 std::span<double> points);

/// Whether none is NaN or infinite, at the speed of memory.
bool are_all_finite(std::span<const double> values);
bool are_all_among(std::span<const double> values, double one, double other);
/// Nothing unless all are whole numbers from 0 to below 2^53.
std::optional<std::uint64_t> largest_whole_number(std::span<const double> values);

}  // namespace trellis
