// Tables as Python hands them over and gets them back: every number exact, and no type guessed.
//
// The signature is followed by the cells, row after row, and then by the columns. Each column is a
// series of texts that end in NUL: its name, its kind, the number of its words, and those words.
// Last come three 64-bit numbers: the rows, the columns and the bytes of a cell. A cell is a uint8,
// a float32 or a float64. NaN is a missing cell, except that a float64 may be a `boxed_cell` that
// holds the index of a word.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <trellis/text_file.hpp>

namespace trellis {

inline constexpr std::string_view binary_table_signature = "\x89TRELLIS";

struct BinaryColumn {
  enum class Kind : std::uint8_t {
    plain,
    whole,       ///< counts and parameters, as opposed to measurements that happen to be whole
    categories,  ///< even its numbers are categories
    flags,       ///< `plain`, where 0 and 1 stand for false and true
    flag_categories,
  };
  static constexpr std::array<std::string_view, 5> kind_names{"plain", "whole", "categories",
                                                              "flags", "flag_categories"};

  [[nodiscard]] bool holds_categories() const {
    return kind == Kind::categories || kind == Kind::flag_categories;
  }
  [[nodiscard]] bool holds_flags() const {
    return kind == Kind::flags || kind == Kind::flag_categories;
  }

  /// Empty if it has none.
  std::string name;
  Kind kind = Kind::plain;
  std::vector<std::string> words;
};

struct BinaryTable {
  /// It refers to `bytes`. Throws an InputError if they are no such table.
  BinaryTable(std::string_view bytes, const UserFile& file);

  std::size_t rows = 0;
  std::size_t cell_bytes = 0;
  std::string_view cells;
  std::vector<BinaryColumn> columns;
};

/// What follows the float64 cells of a table.
std::string binary_table_ending(const std::vector<BinaryColumn>& columns, std::size_t rows);

/// Bytes that stay readable even if their file is removed or replaced.
using SharedBytes = std::shared_ptr<const std::string_view>;

SharedBytes map_bytes(int descriptor, std::size_t offset, std::size_t size);
/// Null unless the file is a binary table.
SharedBytes map_binary_table(const std::filesystem::path& path);

// A table from memory has no file of its own. It is named after its content, and while someone
// holds it, any path that ends in that name means it. A results file keeps the held tables that its
// runs read, and holds them again while it is open.

/// Returns what to hold: `bytes`, or the table that has this name already.
[[nodiscard]] SharedBytes hold_table(const std::string& name, SharedBytes bytes);
/// Null unless a table of the path's file name is held.
SharedBytes held_table(const std::filesystem::path& path);

}  // namespace trellis
