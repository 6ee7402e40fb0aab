#pragma once

#include <map>
#include <optional>
#include <span>

#include "grid/grid.hpp"
#include "registry/registry.hpp"

namespace trellis {

/// Text that the cells with one choice of plugins share, and then a value that varies among them.
struct IdentityPiece {
  std::string text;
  const KeyColumn* column = nullptr;
};

/// The keys that the cells with one choice of plugins have, and what follows from that choice.
struct PluginChoice {
  std::vector<DeclaredKey> keys;
  std::vector<IdentityPiece> identity;
  /// Those that train, and a hash of their code.
  std::vector<const LoadedPlugin*> plugins;
  std::uint64_t code = 0;
  std::size_t vector_bytes = 0;
  /// Whether `model.start` is set. It is not among the keys, as the weights stand for it.
  bool has_start = false;
};

/// Works out a `PluginChoice`. It reads each file that a key names once.
class PluginChooser {
 public:
  PluginChooser(const Grid& grid, const Registry& registry) : grid_(grid), registry_(registry) {}

  PluginChoice choices_of(const Settings& settings);

 private:
  std::vector<IdentityPiece> identity_pieces(const Settings& settings,
                                             std::span<const DeclaredKey> keys);
  std::string content_of(const Settings& settings, const DeclaredKey& declared);
  const std::string& content_of(const std::string& path, const std::string& key);
  std::optional<std::string> calls_with_contents(const Settings& settings,
                                                 const DeclaredKey& declared);

  const Grid& grid_;
  const Registry& registry_;
  std::map<std::string, std::string> contents_;
};

}  // namespace trellis
