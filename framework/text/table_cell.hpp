#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace trellis {

inline constexpr std::array<std::string_view, 14> usual_missing_marks{
    "",    "?",    "NA",   "N/A",  "n/a",  "NaN",  "nan",
    "NAN", "-nan", "null", "NULL", "None", "#N/A", "<NA>"};

/// Whether `text` is empty or one of the user's marks for a missing value, or else the usual ones.
bool marks_missing(std::string_view text, const std::optional<std::vector<std::string>>& own);

/// The percent or currency sign of a number; empty if it has none.
std::string_view unit_sign(std::string_view number);

/// The number that `text` spells where the decimal sign is `decimal`. It may have thousands
/// separators, a currency sign or a percent sign.
std::optional<double> spelled_number(std::string_view text, char decimal);

inline bool spells_number(std::string_view text) {
  return spelled_number(text, '.') || spelled_number(text, ',');
}

/// A cell that is no number is a NaN whose payload says what it is.
enum class CellKind : std::uint8_t { missing, text, undecided, number };

inline constexpr std::uint64_t quiet_nan_bits = 0x7FF8'0000'0000'0000;

inline double boxed_cell(CellKind kind, std::uint32_t index = 0) {
  return std::bit_cast<double>(quiet_nan_bits |
                               std::uint64_t{static_cast<std::uint8_t>(kind)} << 32U | index);
}
inline CellKind cell_kind(double cell) {
  const auto bits = std::bit_cast<std::uint64_t>(cell);
  return (bits & quiet_nan_bits) == quiet_nan_bits ? static_cast<CellKind>(bits >> 32U & 3U)
                                                   : CellKind::number;
}
inline std::uint32_t cell_index(double cell) {
  return static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(cell));
}

}  // namespace trellis
