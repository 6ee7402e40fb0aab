#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/plan.hpp"
#include "store/manifest.hpp"

namespace trellis::store {

inline constexpr std::size_t most_shards = 10'000;

struct Shard {
  std::size_t index = 0;
  std::size_t count = 1;

  /// Reads `I/N`, else throws an InputError.
  static Shard parse(std::string_view text);
  [[nodiscard]] std::string text() const;
};

/// The runs of each shard, ascending. Shards have about equal cost, runs that can share a pack
/// stay together, and so do runs of equal id. It is the same on every machine.
std::vector<std::vector<std::size_t>> split_into_shards(const Plan& plan, std::size_t count);

/// The manifest of the grid that `files` share out. Throws an InputError if they are not all of
/// its shards, each once and finished.
Manifest join_shards(std::span<const std::filesystem::path> files);

}  // namespace trellis::store
