#include "analysis/cell.hpp"

#include <cmath>

#include <fmt/compile.h>
#include <fmt/format.h>

#include "analysis/escape.hpp"

namespace trellis::analysis {
namespace {

std::string latex_number(std::string_view number) {
  const std::size_t mark = number.find('e');
  if (number.ends_with("inf")) {
    return number.starts_with('-') ? "$-\\infty$" : "$\\infty$";
  }
  if (mark == std::string_view::npos) {
    return fmt::format("${}$", number);
  }
  return fmt::format("${}\\times10^{{{}}}$", number.substr(0, mark),
                     *parse_number(number.substr(mark + 1)));
}

std::string rounded_text(double value, bool is_scientific) {
  const double size = std::abs(value);
  if (size == 0) {
    return "0";
  }
  if (is_scientific || size >= 1e7) {
    return fmt::format("{:.2e}", value);
  }
  return size >= 1e3 ? fmt::format("{:.0f}", value) : fmt::format("{:.4g}", value);
}

/// Empty for no value.
void format_number(const Cell& cell, Format format, bool is_scientific, std::string& formatted) {
  if (const auto* numeral = std::get_if<Numeral>(&cell)) {
    formatted = is_for_programs(format) ? std::string(numeral->text) : short_numeral(numeral->text);
  } else if (const double value = std::get<double>(cell); std::isnan(value)) {
    formatted.clear();
  } else if (is_for_programs(format)) {
    // `number_text` without its allocation, which an export would make millions of times.
    std::array<char, 32> digits;
    formatted.assign(digits.data(), fmt::format_to(digits.data(), FMT_COMPILE("{}"), value + 0.0));
  } else {
    formatted = rounded_text(value, is_scientific);
  }
  if (format == Format::json && formatted.ends_with("inf")) {
    // JSON has no word for infinity, but Python, pandas and JavaScript read this as one.
    formatted = formatted.starts_with('-') ? "-1e999" : "1e999";
  } else if (format == Format::latex && !formatted.empty()) {
    formatted = latex_number(formatted);
  }
}

}  // namespace

std::string short_numeral(std::string_view text) {
  const auto number = parse_number(text);
  return number && *number != std::floor(*number) ? fmt::format("{:.6g}", *number)
                                                  : std::string(text);
}

Cell cell_of(const KeyColumn& column, std::size_t row) {
  return column.is_numeric ? Cell(Numeral{column[row]}) : Cell(std::string_view(column[row]));
}

std::string format_text(std::string_view text, Format format) {
  constexpr std::array<std::string (*)(std::string_view), 5> escapes{
      plain_text, csv_text, [](std::string_view it) { return json_text(it); }, markdown_text,
      latex_text};
  return escapes[static_cast<std::size_t>(format)](text);
}

void format_cell(const Cell& cell, Format format, bool is_scientific, std::string& formatted) {
  if (const auto* count = std::get_if<std::size_t>(&cell)) {
    formatted = fmt::format_int(*count).c_str();
  } else if (const auto* text = std::get_if<std::string_view>(&cell)) {
    formatted = text->empty() ? "" : format_text(*text, format);
  } else {
    format_number(cell, format, is_scientific, formatted);
  }
  if (formatted.empty()) {
    constexpr std::array nothing{"-", "", "null", "-", "--"};
    formatted = nothing[static_cast<std::size_t>(format)];
  }
}

}  // namespace trellis::analysis
