#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <memory>

#include <trellis/large_arrays.hpp>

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

bool are_all_finite(std::span<const double> values) {
  // Adding one to an exponent of all ones carries into the sign bit.
  constexpr std::uint64_t exponent_one = std::uint64_t{1} << 52U;
  std::array<std::uint64_t, 8> carries{};
  for (; values.size() >= carries.size(); values = values.subspan(carries.size())) {
    _Pragma("GCC unroll 8") for (std::size_t index = 0; index < carries.size(); ++index) {
      carries[index] |= std::bit_cast<std::uint64_t>(std::abs(values[index])) + exponent_one;
    }
  }
  return std::ranges::none_of(carries, [](std::uint64_t carry) { return carry >> 63U != 0; }) &&
         std::ranges::all_of(values, [](double value) { return std::isfinite(value); });
}

}  // namespace trellis
