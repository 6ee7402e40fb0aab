#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <trellis/table.hpp>

#include "sdk/table_records.hpp"

namespace trellis {

struct TableLayout {
  Delimiter delimiter;
  std::size_t width = 0;
  /// Empty if there is no header.
  std::vector<std::string> names;
  std::size_t first_data_line = 0;
  /// Titles, units and the like above the data.
  std::size_t lines_passed_over = 0;
};

/// From the first whole lines of a file. Where they leave real doubt, it refuses.
TableLayout find_layout(std::string_view sample, const TableFormat& format, const UserFile& file);

/// Whether a line that starts with this cell is a remark.
inline bool starts_remark(std::string_view cell) {
  return cell == "#" || cell.starts_with("# ") || cell.starts_with("```");
}

}  // namespace trellis
