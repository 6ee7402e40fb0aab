#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "grid/call_hashes.hpp"
#include "registry/registry.hpp"
#include "sdk/parsed_value.hpp"

namespace trellis::grid {

/// A bad value is no error yet: `exclude` may drop every cell that holds it.
struct Value : ParsedValue {
  CallHashes calls;
};

/// The declaration that every key of [variables] has: a number, or any text.
inline const Parameter variable_parameter = Real{"variable", no_default, "A free axis"};

/// Reads the values of one key as its declaration says.
struct ValueReader {
  const Parameter* parameter = nullptr;
  const Registry* registry = nullptr;
  /// Where relative paths start.
  std::filesystem::path folder;
  /// If set, a file is looked for here first, by its name.
  std::filesystem::path data_directory;
  /// The keys of [variables].
  std::span<const std::string> variables;
  /// How many threads read a long axis. More than one pays only for lists of calls.
  std::size_t threads = 1;

  /// A list by nature is one value, however many items it has.
  [[nodiscard]] bool is_list() const;
  [[nodiscard]] bool is_whole() const;
  [[nodiscard]] bool takes_numbers() const;

  [[nodiscard]] bool accepts(double number) const;
  /// `computed` are the parts of `text` that `${...}` gave.
  [[nodiscard]] Value read(std::string_view text,
                           std::span<const std::string_view> computed = {}) const;
  [[nodiscard]] Value read(double number) const;
};

}  // namespace trellis::grid
