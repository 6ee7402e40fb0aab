#include "analysis/table.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <ostream>

#include <fmt/format.h>

#include "analysis/escape.hpp"

namespace trellis::analysis {
namespace {

constexpr std::size_t column_gap = 2;
constexpr std::size_t bytes_a_write = 1 << 16;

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
      spell(piece.columns[placed.column].cell(row), Format::text, placed.is_scientific,
            placed.text);
      widest = std::max(widest, characters(placed.text));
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
      append_row(&Placed::above);
    }
  }
  append_row(&Placed::heading);
  if (format == Format::markdown) {
    for (Placed& placed : layout_) {
      placed.text = placed.is_left ? ":--" : "--:";
    }
    append_row(&Placed::text);
  }
  if (format == Format::latex) {
    pending_ += "\\hline\n";
  }
}

void TableWriter::append_row(std::string Placed::*part) {
  const auto [before, between, after] = row_marks(sink_.format);
  pending_ += before;
  for (const Placed& placed : layout_) {
    const std::string& text = placed.*part;
    if (&placed != layout_.data()) {
      pending_ += between;
    }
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
    for (Placed& placed : layout_) {
      if (const Cell cell = piece.columns[placed.column].cell(row);
          row == 0 || cell != placed.cell) {
        placed.cell = cell;
        spell(cell, sink_.format, placed.is_scientific, placed.text);
      }
    }
    append_row(&Placed::text);
    if (pending_.size() >= bytes_a_write) {
      flush();
    }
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
