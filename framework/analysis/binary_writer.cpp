#include "analysis/binary_writer.hpp"

#include <cmath>

#include "text/table_cell.hpp"

namespace trellis::analysis {

double BinaryColumnWriter::encode(const Cell& cell) {
  if (const auto* count = std::get_if<std::size_t>(&cell)) {
    return static_cast<double>(*count);
  }
  if (const auto* value = std::get_if<double>(&cell)) {
    column_.kind = BinaryColumn::Kind::plain;
    return std::isnan(*value) ? boxed_cell(CellKind::missing) : *value;
  }
  const auto* numeral = std::get_if<Numeral>(&cell);
  return encode_text(numeral != nullptr ? numeral->text : std::get<std::string_view>(cell),
                     numeral != nullptr);
}

double BinaryColumnWriter::encode_text(std::string_view text, bool is_numeral) {
  if (latest_ != nullptr && latest_->first == text) {
    return latest_->second;
  }
  const auto [known, is_new] = known_.try_emplace(std::string(text), boxed_cell(CellKind::missing));
  latest_ = &*known;
  if (!is_new) {
    return known->second;
  }
  if (const auto number = is_numeral ? parse_number(text) : std::nullopt) {
    known->second = *number;
  } else if (!text.empty()) {
    known->second = boxed_cell(CellKind::text, column_.words.size());
    column_.words.emplace_back(text);
  }
  if (known->second != std::floor(known->second) || std::abs(known->second) > 0x1p53) {
    column_.kind = BinaryColumn::Kind::plain;
  }
  return known->second;
}

}  // namespace trellis::analysis
