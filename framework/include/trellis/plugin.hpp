#pragma once

#include <cstdint>
#include <string>

#include <trellis/parameter.hpp>
#include <trellis/settings.hpp>

/// Marks what is compiled once for each CPU level, in the library that all plugins share.
#define TRELLIS_SHARED __attribute__((visibility("default")))

namespace trellis {

/// Raised with every change to the layout of a type that crosses the boundary.
inline constexpr std::uint32_t abi_version = 5;

/// What every kind of plugin is. One lives per library, until the process ends; its methods are
/// const and any thread may call them.
class Plugin {
 public:
  Plugin() = default;
  Plugin(const Plugin&) = delete;
  Plugin& operator=(const Plugin&) = delete;
  virtual ~Plugin() = default;

  std::string help;
  Parameters parameters;

 protected:
  /// Takes the optional `help` and `parameters` of the author's struct.
  template <class Author>
  void declare(const Parameters& shared = {}) {
    if constexpr (requires { Author::help; }) {
      help = Author::help;
    }
    parameters = combine(parameters_of<Author>(), shared);
  }
};

/// How a plugin reaches the plugins that its keys chose.
class Catalog {
 public:
  virtual ~Catalog() = default;

  /// Throws an InputError that lists the known names if there is no such plugin.
  [[nodiscard]] virtual const Plugin& find(Kind kind, std::string_view name) const = 0;
  [[nodiscard]] virtual bool contains(Kind kind, std::string_view name) const = 0;
  [[nodiscard]] virtual Words names(Kind kind) const = 0;

  template <class Interface>
  [[nodiscard]] const Interface& get(std::string_view name) const {
    return static_cast<const Interface&>(find(Interface::kind, name));
  }
};

extern "C" {

/// The one symbol that a library exports, as `trellis_plugin`.
struct PluginEntry {
  std::uint32_t abi_version;
  Kind kind;
  const char* name;
  /// A hash of the plugin's source and of the headers that it includes.
  const char* fingerprint;
  /// The CPU level that it was built for; `instance` is called only if this CPU has it.
  const char* cpu_level;
  const Plugin* (*instance)();
};

/// Written for each plugin by `trellis_add_plugin`.
extern const char trellis_fingerprint[];  // NOLINT(*-avoid-c-arrays): a C symbol
extern const char trellis_cpu_level[];    // NOLINT(*-avoid-c-arrays): a C symbol
}

template <class Implementation>
const Plugin* plugin_instance() {
  static const Implementation plugin;
  return &plugin;
}

}  // namespace trellis

// The linter reads many plugins as one file, and gives each entry a name of its own.
#ifndef TRELLIS_ENTRY
#define TRELLIS_ENTRY trellis_plugin
#endif

/// Exports a class derived from one of the plugin interfaces.
#define TRELLIS_PLUGIN(Implementation, name)                                            \
  extern "C" [[gnu::visibility("default")]] const ::trellis::PluginEntry TRELLIS_ENTRY{ \
      ::trellis::abi_version,                                                           \
      Implementation::kind,                                                             \
      name,                                                                             \
      ::trellis::trellis_fingerprint,                                                   \
      ::trellis::trellis_cpu_level,                                                     \
      &::trellis::plugin_instance<Implementation>};
