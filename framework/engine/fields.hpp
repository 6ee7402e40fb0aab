#pragma once

#include <string>

#include <xxhash.h>

#include "records/record.hpp"

/// How the texts are spelt and hashed that tell runs, and shapes of runs, apart.
namespace trellis {

inline RunId hash_of(std::string_view text) {
  const XXH128_hash_t hash = XXH3_128bits(text.data(), text.size());
  return {hash.high64, hash.low64};
}

inline void append_field(std::string& text, std::string_view key, std::string_view value) {
  text.append(key).append("=").append(value).push_back('\0');
}

}  // namespace trellis
