#pragma once

#include <cerrno>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <memory>

#include <trellis/buffer.hpp>
#include <trellis/text_file.hpp>

namespace trellis {

struct FileBytes {
  std::shared_ptr<std::uint8_t> data;
  std::size_t size = 0;

  explicit FileBytes(std::size_t count) : size(count) {
    const auto buffer = std::make_shared<Buffer<std::uint8_t>>(count);
    data = {buffer, buffer->data()};
  }
  std::uint8_t operator[](std::size_t index) const { return data.get()[index]; }
};

inline constexpr std::size_t most_file_bytes = 1'000'000'000;

inline FileBytes read_file_bytes(const UserFile& file) {
  std::error_code failure;
  const std::uintmax_t size = std::filesystem::file_size(file.path, failure);
  if (failure || size > most_file_bytes) {
    throw file.error(failure ? failure.message() : "such a file may have at most 1 GB");
  }
  FileBytes bytes(size);
  if (!std::ifstream(file.path, std::ios::binary)
           .read(reinterpret_cast<char*>(bytes.data.get()), size)) {
    throw file.error(std::generic_category().message(errno));
  }
  return bytes;
}

}  // namespace trellis
