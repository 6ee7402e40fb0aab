#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "records/roles.hpp"

/// What a grid was made from, and the parameters that it resolved to.
namespace trellis {

/// An experiment as the user gave it.
struct Experiment {
  std::string text;
  /// Names the file in messages; paths in `text` are relative to its folder.
  std::filesystem::path file;
  /// Each is `SECTION.KEY=VALUE`; paths in them are relative to `working_directory`.
  std::vector<std::string> overrides;
  std::filesystem::path working_directory;
  /// If set, a data file is looked for here, by its name, before where the experiment says.
  std::filesystem::path data_directory;
};

/// One key over many rows, each distinct value held once.
struct KeyColumn {
  std::string key;
  /// Whether it is stored as numbers.
  bool is_numeric = false;
  /// The empty text stands for "does not apply".
  std::vector<std::string> values;
  /// Per row, an index into `values`.
  std::vector<std::uint32_t> codes;
  Role role = Role::tunable;
  /// Whether it is a section's type or label, which decides what other keys there are.
  bool is_choice = false;

  [[nodiscard]] const std::string& operator[](std::size_t row) const { return values[codes[row]]; }
};

}  // namespace trellis
