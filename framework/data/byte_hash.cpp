// xxHash chooses its vectors as it is compiled, so this file is compiled for AVX2. It uses no
// inline function of C++, as the linker could give that copy to code that must run on any CPU.
#include "data/byte_hash.hpp"

#define XXH_INLINE_ALL
// Far enough for memory to keep working while the caller looks at what it has just hashed.
#define XXH_PREFETCH_DIST 4096
#include <xxhash.h>

namespace trellis {

struct ByteHash::State {
  XXH3_state_t hash;
};

ByteHash::ByteHash() : state_(new State{}) { XXH3_128bits_reset(&state_->hash); }

ByteHash::~ByteHash() { delete state_; }

void ByteHash::add(const void* bytes, std::size_t count) {
  XXH3_128bits_update(&state_->hash, bytes, count);
}

ByteHash::Digest ByteHash::digest() const {
  const XXH128_hash_t hash = XXH3_128bits_digest(&state_->hash);
  return {hash.high64, hash.low64};
}

}  // namespace trellis
