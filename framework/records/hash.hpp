#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>

namespace trellis {

/// XXH3 of 64 bits.
std::uint64_t hash_bytes(const void* bytes, std::size_t size, std::uint64_t seed);

std::uint64_t hash_array(const auto& array, std::uint64_t seed = 0) {
  return hash_bytes(std::data(array), std::size(array) * sizeof(array[0]), seed);
}

}  // namespace trellis
