#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

#include "grid/grid.hpp"

namespace trellis::grid {

/// A column that is being filled. Code 0 is the empty text.
class GrowingColumn : public KeyColumn {
 public:
  GrowingColumn(std::string name, std::size_t rows);

  std::uint32_t code_of(std::string value);

 private:
  std::unordered_map<std::string, std::uint32_t> index_;
};

/// Marks in `is_dropped` each row that equals an earlier one that is kept.
void drop_repeated_rows(const std::vector<KeyColumn>& columns, std::vector<bool>& is_dropped);

/// Removes the marked rows, then the values that no row holds.
void compact(KeyColumn& column, const std::vector<bool>& is_dropped, std::size_t kept);

}  // namespace trellis::grid
