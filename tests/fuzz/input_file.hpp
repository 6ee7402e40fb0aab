#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <string>

#include <trellis/text_file.hpp>

inline void require(bool holds) {
  if (!holds) {
    std::abort();
  }
}

/// The fuzzer's input as a file in memory, so that it takes the road of a user's file.
inline trellis::UserFile input_file(const std::uint8_t* bytes, std::size_t size) {
  static const int file = memfd_create("input", 0);
  require(ftruncate(file, 0) == 0 && pwrite(file, bytes, size, 0) == static_cast<ssize_t>(size));
  return {"/proc/self/fd/" + std::to_string(file)};
}
