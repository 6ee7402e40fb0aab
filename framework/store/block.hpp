#pragma once

#include <optional>

#include "records/encoding.hpp"
#include "store/file.hpp"

namespace trellis::store {

/// A block is its size, its checksum and its content, so a torn or damaged one is recognised.
inline constexpr std::size_t block_header = 16;

/// An encoder with room for the header, which `seal_block` fills in.
inline Encoder start_block() { return {std::string(block_header, '\0')}; }
std::string seal_block(Encoder block);
std::string block_of(const auto&... values) {
  Encoder out = start_block();
  out(values...);
  return seal_block(std::move(out));
}

struct Block {
  std::uint64_t start = 0;
  std::uint64_t end = 0;
  std::string content;
};

/// The first intact block from `position` on, if there is one.
std::optional<Block> next_block(const File& file, std::uint64_t position);

}  // namespace trellis::store
