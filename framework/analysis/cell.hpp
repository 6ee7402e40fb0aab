#pragma once

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <variant>

#include <trellis/settings.hpp>

#include "records/experiment.hpp"

// The values of a table, and how each format spells them.
namespace trellis::analysis {

enum class Format { text, csv, json, markdown, latex, binary };
inline constexpr std::array<std::string_view, 6> format_names{"text",     "csv",   "json",
                                                              "markdown", "latex", "binary"};

/// These formats are for programs: they get every column and every digit, and no prose.
inline bool is_for_programs(Format format) {
  return format == Format::csv || format == Format::json || format == Format::binary;
}

/// A parameter's value, as it is stored.
struct Numeral {
  std::string_view text;

  bool operator==(const Numeral&) const = default;
};

/// NaN and the empty text are "no value".
using Cell = std::variant<double, std::size_t, std::string_view, Numeral>;

/// As people see a `Numeral`: a long fraction has six digits.
std::string short_numeral(std::string_view text);

Cell cell_of(const KeyColumn& column, std::size_t row);

std::string format_text(std::string_view text, Format format);
/// Into `formatted`, whose memory it reuses. For people a measurement is rounded, with an exponent
/// if `is_scientific`.
void format_cell(const Cell& cell, Format format, bool is_scientific, std::string& formatted);

}  // namespace trellis::analysis
