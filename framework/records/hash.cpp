#include "records/hash.hpp"

#include <xxhash.h>
// Where the library has this header, it turns the call into one that uses the CPU's widest vectors.
#if defined(__x86_64__) && __has_include(<xxh_x86dispatch.h>)
#include <xxh_x86dispatch.h>
#endif

namespace trellis {

std::uint64_t hash_bytes(const void* bytes, std::size_t size, std::uint64_t seed) {
  return XXH3_64bits_withSeed(bytes, size, seed);
}

}  // namespace trellis
