#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>

#include "records/manifest.hpp"

namespace trellis::store {

inline constexpr std::size_t most_shards = 10'000;

struct Shard {
  std::size_t index = 0;
  std::size_t count = 1;

  /// Reads `I/N`, else throws an InputError.
  static Shard parse(std::string_view text);
  [[nodiscard]] std::string text() const;
};

/// The manifest of the grid that `files` share out. Throws an InputError if they are not all of
/// its shards, each once and finished.
Manifest join_shards(std::span<const std::filesystem::path> files);

}  // namespace trellis::store
