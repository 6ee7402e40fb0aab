#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include <trellis/table.hpp>

#include "text/table_records.hpp"

namespace trellis {

struct TableLayout {
  Delimiter delimiter;
  std::size_t width = 0;
  /// Empty if there is no header.
  std::vector<std::string> names;
  /// A record that starts before it is a title, the header or the like.
  std::size_t first_data_line = 0;
  /// For each column, whether it is mostly numbers.
  std::vector<bool> is_numeric;
  std::optional<Words> missing_marks;

  /// For a line that starts as a remark does. Prose may have as many commas as a row, but it has no
  /// numbers where the rows have them.
  [[nodiscard]] bool is_full_row(std::span<const std::string> cells) const;
  /// Whether a cell of several lines has the cells and the numbers of a row for each line end.
  [[nodiscard]] bool hides_rows(std::string_view text, std::size_t row_numbers) const;
};

/// From the first whole lines of a file. Where they leave real doubt, it refuses.
TableLayout find_layout(std::string_view sample, const TableFormat& format, const UserFile& file);

}  // namespace trellis
