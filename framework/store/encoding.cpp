#include "store/encoding.hpp"

#include <array>

#include <xxhash.h>

namespace trellis::store {

std::string seal_block(Encoder block) {
  const auto content = std::string_view(block.bytes).substr(block_header);
  const std::array<std::uint64_t, 2> header{content.size(),
                                            XXH3_64bits(content.data(), content.size())};
  std::memcpy(block.bytes.data(), header.data(), block_header);
  return std::move(block.bytes);
}

std::optional<Block> read_block(const File& file, std::uint64_t position) {
  std::array<std::uint64_t, 2> header{};
  if (!file.read(position, {reinterpret_cast<char*>(header.data()), block_header})) {
    return std::nullopt;
  }
  const auto [size, checksum] = header;
  if (size == 0 || size > file.size()) {
    return std::nullopt;
  }
  Block block{.end = position + block_header + size, .content = std::string(size, '\0')};
  if (!file.read(position + block_header, block.content)) {
    return std::nullopt;
  }
  block.is_intact = XXH3_64bits(block.content.data(), size) == checksum;
  return block;
}

}  // namespace trellis::store
