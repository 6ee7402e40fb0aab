#include "store/block.hpp"

#include <array>
#include <cstring>

#include "records/hash.hpp"

namespace trellis::store {

std::string seal_block(Encoder block) {
  const auto content = std::string_view(block.bytes).substr(block_header);
  const std::array<std::uint64_t, 2> header{content.size(), hash_array(content)};
  std::memcpy(block.bytes.data(), header.data(), block_header);
  return std::move(block.bytes);
}

std::optional<Block> next_block(const File& file, std::uint64_t position) {
  std::array<std::uint64_t, 2> header{};
  const auto& [size, checksum] = header;
  while (file.read(position, {reinterpret_cast<char*>(header.data()), block_header}) && size > 0 &&
         size <= file.size()) {
    Block block{position, position + block_header + size, std::string(size, '\0')};
    if (file.read(position + block_header, block.content) &&
        hash_array(block.content) == checksum) {
      return block;
    }
    position = block.end;
  }
  return std::nullopt;
}

}  // namespace trellis::store
