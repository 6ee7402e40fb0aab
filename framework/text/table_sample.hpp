#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <trellis/table.hpp>

#include "text/table_records.hpp"

namespace trellis {

struct SampleCell {
  std::string text;
  bool is_number = false;
  /// Neither a number nor missing.
  bool is_word = false;
};

struct SampleRecord {
  std::size_t line = 0;
  std::vector<SampleCell> cells;
  bool is_remark = false;
  /// Whether a `#` stood before its `cells` as a cell of its own.
  bool follows_mark = false;
  std::size_t numbers = 0;
  /// The cells that are not empty, and one past the last of them.
  std::size_t filled = 0;
  std::size_t extent = 0;
};

/// The first lines of a table that are not empty, cut by the delimiter that suits them best.
struct TableSample {
  Delimiter delimiter;
  std::vector<SampleRecord> records;
  /// The commonest number of cells.
  std::size_t width = 0;
};

/// Reads on until `text` holds the lines that the layout is found from, and returns their length.
std::size_t read_sample(TextFile& source, std::string& text, std::size_t skip,
                        const UserFile& file);

TableSample cut_sample(std::string_view text, const TableFormat& format);

}  // namespace trellis
