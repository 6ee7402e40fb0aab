#include "sdk/precision.hpp"

#include <cstring>

#include "sdk/wide_loops.hpp"

namespace trellis {
namespace {

template <class From, class To>
void convert_block(const char* __restrict from, std::size_t count, char* __restrict to) {
  for (std::size_t index = 0; index < count; ++index) {
    From number;
    std::memcpy(&number, from + index * sizeof(From), sizeof number);
    const auto converted = static_cast<To>(number);
    std::memcpy(to + index * sizeof(To), &converted, sizeof converted);
  }
}

/// In blocks of a fixed length, which the compiler vectorises unasked.
template <class From, class To>
void convert_numbers(const void* source, std::size_t count, void* target) {
  with_wide_vectors([=] {
    const auto* from = static_cast<const char*>(source);
    auto* to = static_cast<char*>(target);
    constexpr std::size_t block = 16;
    for (std::size_t left = count / block; left > 0; --left) {
      convert_block<From, To>(from, block, to);
      from += block * sizeof(From);
      to += block * sizeof(To);
    }
    convert_block<From, To>(from, count % block, to);
  });
}

}  // namespace

void widen_floats(const void* floats, std::span<double> doubles) {
  convert_numbers<float, double>(floats, doubles.size(), doubles.data());
}

void narrow_to_floats(std::span<const double> doubles, void* floats) {
  convert_numbers<double, float>(doubles.data(), doubles.size(), floats);
}

}  // namespace trellis
