#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "grid/grid.hpp"

namespace trellis::grid {

/// A column that is being filled. Code 0 is the empty text.
class GrowingColumn : public KeyColumn {
 public:
  GrowingColumn(std::string name, std::size_t rows);

  std::uint32_t code_of(std::string value);

 private:
  struct Place {
    std::uint32_t hash = 0;
    /// 0 marks a free place: the empty text is never looked up.
    std::uint32_t code = 0;
  };

  /// The place of a known value, or the free one where it belongs.
  Place& place_of(std::uint32_t hash, std::string_view value);

  /// Open addressing, at most half full: a node for each of a million values costs a second.
  std::vector<Place> index_ = std::vector<Place>(16);
};

/// Marks in `is_dropped` each row that equals an earlier one that is kept.
void drop_repeated_rows(const std::vector<KeyColumn>& columns, std::vector<bool>& is_dropped);

/// Removes the marked rows, then the values that no row holds.
void compact(KeyColumn& column, const std::vector<bool>& is_dropped, std::size_t kept);

}  // namespace trellis::grid
