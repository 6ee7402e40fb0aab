#pragma once

#include <unordered_map>

#include "analysis/cell.hpp"
#include "text/binary_table.hpp"

namespace trellis::analysis {

/// One column of a table that is written in the binary format.
class BinaryColumnWriter {
 public:
  explicit BinaryColumnWriter(std::string name)
      : column_{std::move(name), BinaryColumn::Kind::whole} {}

  /// The number that stands for `cell`.
  double encode(const Cell& cell);
  /// Once every cell is encoded.
  [[nodiscard]] BinaryColumn finish() && { return std::move(column_); }

 private:
  double encode_text(std::string_view text, bool is_numeral);

  BinaryColumn column_;
  std::unordered_map<std::string, double> known_;
  /// Most cells repeat the one above.
  const std::pair<const std::string, double>* latest_ = nullptr;
};

}  // namespace trellis::analysis
