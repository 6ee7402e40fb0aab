#pragma once

#include <array>
#include <atomic>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include <trellis/plugin.hpp>

namespace trellis {

inline constexpr std::array kinds{
    Kind::dataset,     Kind::model, Kind::optimizer, Kind::activation, Kind::loss,  Kind::schedule,
    Kind::initialiser, Kind::layer, Kind::transform, Kind::monitor,    Kind::metric};

struct LoadedPlugin {
  Kind kind{};
  std::string name;
  std::string fingerprint;
  std::filesystem::path path;
  const Plugin* plugin = nullptr;
  std::size_t vector_bytes = 0;
};

/// A key of a run, with its declaration.
struct DeclaredKey {
  std::string key;
  const Parameter* parameter = nullptr;
  /// The plugin that the key's value names, if it names one.
  const LoadedPlugin* chosen = nullptr;
  /// The plugins that it calls, each once, if it is a list of calls.
  std::vector<const LoadedPlugin*> called;

  [[nodiscard]] std::vector<const LoadedPlugin*> plugins() const {
    return chosen == nullptr ? called : std::vector{chosen};
  }
};

/// The keys that belong to no plugin: `experiment.precision`, each `SECTION.type`, and recording.
const Parameters& core_parameters();

/// `model.type` chooses a plugin for its section, `model.activation` for the keys under itself.
std::string plugin_scope(const std::string& key);

/// The folder that holds `bin`, `lib` and `share`, in a build tree or an install.
std::filesystem::path installation_root();

/// Finds and loads plugins. Any thread may call it; libraries stay loaded until the process ends.
class Registry final : public Catalog {
 public:
  /// The built-in plugins, and those in `folders` and in TRELLIS_PLUGIN_PATH.
  explicit Registry(const std::vector<std::filesystem::path>& folders = {});

  [[nodiscard]] const Plugin& find(Kind kind, std::string_view name) const override {
    return *load(kind, name).plugin;
  }
  [[nodiscard]] const LoadedPlugin& load(Kind kind, std::string_view name) const;
  [[nodiscard]] bool contains(Kind kind, std::string_view name) const override {
    return entries(kind).contains(name);
  }
  /// Sorted. It opens no library.
  [[nodiscard]] Words names(Kind kind) const override;
  [[nodiscard]] std::vector<const LoadedPlugin*> load_all() const;

  /// The keys of `settings` that the core or a chosen plugin declares: no labels, no variables.
  [[nodiscard]] std::vector<DeclaredKey> declared_keys(const Settings& settings) const;

  /// The CPU level of the built-in plugins in use.
  [[nodiscard]] const std::string& cpu_level() const { return cpu_level_; }

 private:
  struct Entry {
    /// A built-in library is opened when first asked for; until then its `plugin` is null.
    LoadedPlugin loaded;
    std::atomic<bool> is_open = false;
  };
  using Entries = std::map<std::string, Entry, std::less<>>;

  [[nodiscard]] Entries& entries(Kind kind) const {
    return plugins_.at(static_cast<std::size_t>(kind));
  }
  void add_built_in();
  void add_folder(const std::filesystem::path& folder);
  void add(LoadedPlugin plugin);

  std::string cpu_level_;
  mutable std::mutex opening_;
  mutable std::array<Entries, kinds.size()> plugins_;
};

}  // namespace trellis
