#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <memory>

#include <trellis/large_arrays.hpp>

#include "sdk/wide_loops.hpp"

namespace trellis {

void reserve_large(std::vector<double>& values, std::size_t size) {
  constexpr std::size_t huge_page = std::size_t{2} << 20U;
  values.reserve(size);
  void* first = values.data();
  std::size_t bytes = values.capacity() * sizeof(double);
  if (std::align(huge_page, huge_page, first, bytes) != nullptr) {
    madvise(first, bytes, MADV_HUGEPAGE);
  }
}

void grid_points(double low, double high, std::size_t first, std::size_t count,
                 std::span<double> points) {
  const double step = (high - low) / (count - 1);
  with_wide_vectors([=] {
    for (std::size_t index = 0; index < points.size(); ++index) {
      points[index] = (first + index) * step + low;
    }
  });
  if (!points.empty() && first + points.size() == count) {
    points.back() = count == 1 ? low : high;
  }
}

bool are_all_finite(std::span<const double> values) {
  return with_wide_vectors([=] {
    // Adding one to an exponent of all ones carries into the sign bit.
    constexpr std::uint64_t exponent_one = std::uint64_t{1} << 52U;
    std::uint64_t carries = 0;
    _Pragma("GCC unroll 4") for (const double value : values) {
      carries |= std::bit_cast<std::uint64_t>(std::abs(value)) + exponent_one;
    }
    return carries >> 63U == 0;
  });
}

std::optional<std::uint64_t> largest_whole_number(std::span<const double> values) {
  return with_wide_vectors([=]() -> std::optional<std::uint64_t> {
    std::uint64_t others = 0;
    std::int64_t largest_bits = 0;  // which have the order of the numbers from 0 up
    for (const double value : values) {
      others |= ((value >= 0) & (value < 0x1p53) & (std::floor(value) == value)) ? 0 : 1;
      largest_bits = std::max(largest_bits, std::bit_cast<std::int64_t>(value));
    }
    if (others != 0) {
      return std::nullopt;
    }
    return static_cast<std::uint64_t>(std::bit_cast<double>(largest_bits));
  });
}

bool are_all_among(std::span<const double> values, double one, double other) {
  return with_wide_vectors([=] {
    std::uint64_t others = 0;
    for (const double value : values) {
      others |= ((value == one) | (value == other)) ? 0 : 1;
    }
    return others == 0;
  });
}

}  // namespace trellis
