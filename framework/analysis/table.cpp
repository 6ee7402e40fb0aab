#include "analysis/table.hpp"

#include <algorithm>
#include <cmath>
#include <ostream>

#include <fmt/format.h>

#include "analysis/escape.hpp"

namespace trellis::analysis {
namespace {

constexpr std::size_t column_gap = 2;

std::string spell_text(std::string_view text, Format format) {
  switch (format) {
    case Format::csv:
      return csv_text(text);
    case Format::json:
      return json_text(text);
    case Format::markdown:
      return markdown_text(text);
    case Format::latex:
      return latex_text(text);
    default:
      return plain_text(text);
  }
}

std::string spell_nothing(Format format) {
  constexpr std::array spellings{"-", "", "null", "-", "--"};
  return spellings[static_cast<std::size_t>(format)];
}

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

std::string spell_number(const std::string& number, Format format) {
  if (format == Format::json && number.ends_with("inf")) {
    // JSON has no word for infinity, but Python, pandas and JavaScript read this as one.
    return number.starts_with('-') ? "-1e999" : "1e999";
  }
  return format == Format::latex ? latex_number(number) : number;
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

bool has_tiny_value(const TableColumn& column, std::size_t rows) {
  for (std::size_t row = 0; row < rows; ++row) {
    const Cell cell = column.cell(row);
    const auto* value = std::get_if<double>(&cell);
    if (value != nullptr && *value != 0 && std::abs(*value) < 1e-3) {
      return true;
    }
  }
  return false;
}

std::string spell(const Cell& cell, Format format, bool is_scientific) {
  if (const auto* value = std::get_if<double>(&cell)) {
    if (std::isnan(*value)) {
      return spell_nothing(format);
    }
    return spell_number(
        is_for_programs(format) ? number_text(*value) : rounded_text(*value, is_scientific),
        format);
  }
  if (const auto* count = std::get_if<std::size_t>(&cell)) {
    return std::to_string(*count);
  }
  if (const auto* numeral = std::get_if<Numeral>(&cell)) {
    return numeral->text.empty()
               ? spell_nothing(format)
               : spell_number(is_for_programs(format) ? std::string(numeral->text)
                                                      : short_numeral(numeral->text),
                              format);
  }
  const auto text = std::get<std::string_view>(cell);
  return text.empty() ? spell_nothing(format) : spell_text(text, format);
}

std::size_t characters(std::string_view utf8) {
  return std::count_if(utf8.begin(), utf8.end(), [](char c) { return (c & 0xc0) != 0x80; });
}

/// What stands before, between and after the cells of a row.
std::array<std::string_view, 3> row_marks(Format format) {
  constexpr std::array<std::array<std::string_view, 3>, 5> marks{{{"", "  ", "\n"},
                                                                  {"", ",", "\n"},
                                                                  {"\n{", ", ", "}"},
                                                                  {"| ", " | ", " |\n"},
                                                                  {"", " & ", " \\\\\n"}}};
  return marks[static_cast<std::size_t>(format)];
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

void Sink::say(const std::vector<std::string>& sentences) const {
  for (const std::string& sentence : sentences) {
    if (is_for_programs(format)) {
      *remarks << plain_text(sentence) << '\n';
    } else if (format == Format::markdown) {
      *tables << markdown_text(sentence) << '\n';
    } else {
      *tables << (format == Format::latex ? "% " : "") << plain_text(sentence) << '\n';
    }
  }
}

void Sink::write(const Table& table) const {
  TableWriter writer(*this);
  writer.write(table);
  writer.finish();
}

void Sink::skip_line() const {
  if (!is_for_programs(format)) {
    *tables << '\n';
  }
}

void TableWriter::fit_to_width(const Table& piece) {
  std::vector<std::size_t> cell_widths(piece.columns.size());
  for (Placed& placed : layout_) {
    std::size_t& widest = cell_widths[placed.column];
    for (std::size_t row = 0; row < piece.rows; ++row) {
      widest = std::max(widest, characters(spell(piece.columns[placed.column].cell(row),
                                                 Format::text, placed.is_scientific)));
    }
  }
  const auto lay_out = [&] {
    std::size_t total = 0;
    std::string_view section;
    for (Placed& placed : layout_) {
      // Columns of one section share its name.
      placed.above = placed.prefix == section && section.ends_with('.') ? "" : placed.prefix;
      section = placed.prefix;
      placed.width = std::max(
          {cell_widths[placed.column], characters(placed.above), characters(placed.heading)});
      total += placed.width + column_gap;
    }
    return total - column_gap;
  };
  if (lay_out() <= sink_.width || sink_.width == 0) {
    return;
  }
  for (Placed& placed : layout_) {
    const std::size_t fold = placed.heading.find_first_of("._") + 1;
    placed.prefix = placed.heading.substr(0, fold);
    placed.heading.erase(0, fold);
  }
  for (const Shown dropped : {Shown::detail, Shown::extra}) {
    for (std::size_t place = layout_.size(); place-- > 0;) {
      if (lay_out() > sink_.width && piece.columns[layout_[place].column].shown == dropped) {
        layout_.erase(layout_.begin() + static_cast<std::ptrdiff_t>(place));
      }
    }
  }
  lay_out();
}

void TableWriter::start(const Table& piece) {
  const Format format = sink_.format;
  std::string alignment;
  for (std::size_t index = 0; index < piece.columns.size(); ++index) {
    const TableColumn& column = piece.columns[index];
    if (is_for_programs(format) || column.shown != Shown::to_programs) {
      const bool is_left =
          piece.rows > 0 && std::holds_alternative<std::string_view>(column.cell(0));
      layout_.push_back({index, spell_text(column.name, format), 0, is_left,
                         !is_for_programs(format) && has_tiny_value(column, piece.rows)});
      alignment += is_left ? 'l' : 'r';
    }
  }
  if (format == Format::json) {
    pending_ += '[';
    return;
  }
  if (format == Format::latex) {
    pending_ += fmt::format("\\begin{{tabular}}{{{}}}\n\\hline\n", alignment);
  }
  if (format == Format::text) {
    fit_to_width(piece);
    if (std::any_of(layout_.begin(), layout_.end(), [](auto& at) { return !at.above.empty(); })) {
      append_row([&](std::size_t place) { return layout_[place].above; });
    }
  }
  append_row([&](std::size_t place) { return layout_[place].heading; });
  if (format == Format::markdown) {
    append_row([&](std::size_t place) { return layout_[place].is_left ? ":--" : "--:"; });
  }
  if (format == Format::latex) {
    pending_ += "\\hline\n";
  }
}

void TableWriter::append_row(const std::function<std::string(std::size_t)>& text_at) {
  const auto [before, between, after] = row_marks(sink_.format);
  pending_ += before;
  for (std::size_t place = 0; place < layout_.size(); ++place) {
    const Placed& placed = layout_[place];
    const std::string text = text_at(place);
    pending_ += place > 0 ? between : "";
    if (sink_.format == Format::text) {
      const std::string padding(placed.width - std::min(placed.width, characters(text)), ' ');
      pending_ += placed.is_left ? text + padding : padding + text;
    } else if (sink_.format == Format::json) {
      pending_.append(placed.heading).append(": ").append(text);
    } else {
      pending_ += text;
    }
  }
  if (sink_.format == Format::text) {
    pending_.erase(pending_.find_last_not_of(' ') + 1);
  }
  pending_ += after;
}

void TableWriter::flush() {
  *sink_.tables << pending_;
  pending_.clear();
}

void TableWriter::write(const Table& piece) {
  if (layout_.empty()) {
    start(piece);
  }
  for (std::size_t row = 0; row < piece.rows; ++row, ++rows_written_) {
    pending_ += sink_.format == Format::json && rows_written_ > 0 ? "," : "";
    append_row([&](std::size_t place) {
      return spell(piece.columns[layout_[place].column].cell(row), sink_.format,
                   layout_[place].is_scientific);
    });
    flush();
  }
}

void TableWriter::finish() {
  if (sink_.format == Format::json) {
    pending_ += "\n]\n";
  }
  if (sink_.format == Format::latex) {
    pending_ += "\\hline\n\\end{tabular}\n";
  }
  flush();
}

}  // namespace trellis::analysis
