#pragma once

#include <cstddef>
#include <cstdint>

namespace trellis {

/// XXH3 of 128 bits, at the speed of memory.
class ByteHash {
 public:
  struct Digest {
    std::uint64_t high;
    std::uint64_t low;
  };

  ByteHash();
  ByteHash(const ByteHash&) = delete;
  ByteHash& operator=(const ByteHash&) = delete;
  ~ByteHash();

  void add(const void* bytes, std::size_t count);
  [[nodiscard]] Digest digest() const;

 private:
  struct State;
  State* state_;
};

}  // namespace trellis
