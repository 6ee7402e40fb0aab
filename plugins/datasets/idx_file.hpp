// The IDX format of MNIST: two zero bytes, a type, a count of dimensions, their sizes as big-endian
// 32-bit numbers, then the values.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

#include <fmt/format.h>
#include <libdeflate.h>

#include "file_bytes.hpp"

namespace trellis {

/// libdeflate needs all the memory at once, and is over twice as fast as zlib for it.
inline FileBytes gunzip(const FileBytes& packed, const UserFile& file) {
  constexpr std::size_t best_ratio = 1032;
  const std::size_t limit = std::min(most_file_bytes, best_ratio * packed.size);
  const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  // The last four bytes give the size of the last member, which is nearly always the only one.
  std::size_t room = 0;
  for (std::size_t byte = 1; byte <= 4; ++byte) {
    room = room << 8U | packed[packed.size - byte];
  }
  for (room = room > limit ? packed.size : room;; room = std::min(limit, 4 * room + packed.size)) {
    FileBytes plain(room);
    plain.size = 0;
    libdeflate_result result = LIBDEFLATE_SUCCESS;
    for (std::size_t start = 0; start < packed.size && result == LIBDEFLATE_SUCCESS;) {
      std::size_t read = 0;
      std::size_t written = 0;
      result = libdeflate_gzip_decompress_ex(inflater.get(), packed.data.get() + start,
                                             packed.size - start, plain.data.get() + plain.size,
                                             room - plain.size, &read, &written);
      start += read;
      plain.size += written;
      while (start < packed.size && packed[start] == 0) {  // padding
        ++start;
      }
    }
    if (result == LIBDEFLATE_SUCCESS) {
      return plain;
    }
    if (result != LIBDEFLATE_INSUFFICIENT_SPACE || room == limit) {
      throw file.error(
          "the gzip data is damaged, cut short, followed by other data, or holds more than 1 GB");
    }
  }
}

struct IdxFile {
  std::vector<std::size_t> shape;
  /// Values an item: the product of all sizes but the first.
  std::size_t width = 0;
  std::shared_ptr<const std::uint8_t> values;

  explicit IdxFile(const UserFile& file) {
    constexpr std::uint8_t unsigned_bytes = 0x08;
    FileBytes bytes = read_file_bytes(file);
    if (bytes.size >= 4 && bytes[0] == 0x1F && bytes[1] == 0x8B) {
      bytes = gunzip(bytes, file);
    }
    if (bytes.size < 4 || bytes[0] != 0 || bytes[1] != 0 || bytes[3] == 0 ||
        bytes.size < 4U + 4U * bytes[3]) {
      throw file.error("this is not an IDX file");
    }
    if (bytes[2] != unsigned_bytes) {
      throw file.error(fmt::format(
          "its values have type {:#04x}; only unsigned bytes (0x08) are read", bytes[2]));
    }
    std::size_t next = 4;
    double expected = 1;
    shape.resize(bytes[3]);
    for (std::size_t& size : shape) {
      for (int byte = 0; byte < 4; ++byte) {
        size = size << 8U | bytes[next++];
      }
      expected *= size;
    }
    if (expected == 0 || expected != bytes.size - next) {
      throw file.error(fmt::format("its header announces {}, and it holds {}",
                                   counted(expected, "value"), bytes.size - next));
    }
    width = (bytes.size - next) / shape[0];
    values = {bytes.data, bytes.data.get() + next};
  }
};

}  // namespace trellis
