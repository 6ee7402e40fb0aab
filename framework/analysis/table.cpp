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

/// What stands before, between and after the cells of a row, in each format.
constexpr std::array<std::array<std::string_view, 3>, 5> row_marks{{{"", "  ", "\n"},
                                                                    {"", ",", "\n"},
                                                                    {"\n{", ", ", "}"},
                                                                    {"| ", " | ", " |\n"},
                                                                    {"", " & ", " \\\\\n"}}};

}  // namespace

void TableOutput::say(const std::vector<std::string>& sentences) const {
  for (const std::string& sentence : sentences) {
    if (is_for_programs()) {
      *remarks << plain_text(sentence) << '\n';
    } else if (format == Format::markdown) {
      *tables << markdown_text(sentence) << '\n';
    } else {
      *tables << (format == Format::latex && !sentence.empty() ? "% " : "") << plain_text(sentence)
              << '\n';
    }
  }
}

void TableOutput::write(const OutputTable& table) const {
  TableWriter writer(*this);
  writer.write(table);
  writer.finish();
}

void TableOutput::skip_line() const {
  if (!is_for_programs()) {
    *tables << '\n';
  }
}

void TableWriter::fit_to_width(const OutputTable& piece) {
  std::vector<std::size_t> cell_widths(piece.columns.size());
  for (ColumnLayout& layout : layouts_) {
    std::size_t& widest = cell_widths[layout.column];
    for (std::size_t row = 0; row < piece.rows; ++row) {
      format_cell(piece.columns[layout.column].cell(row), Format::text, layout.is_scientific,
                  layout.text);
      widest = std::max(widest, characters(layout.text));
    }
  }
  const auto lay_out = [&] {
    std::size_t total = 0;
    std::string_view section;
    for (ColumnLayout& layout : layouts_) {
      // Columns of one section share its name.
      layout.above = layout.prefix == section && section.ends_with('.') ? "" : layout.prefix;
      section = layout.prefix;
      layout.width = std::max(
          {cell_widths[layout.column], characters(layout.above), characters(layout.heading)});
      total += layout.width + column_gap;
    }
    return total - column_gap;
  };
  if (lay_out() <= output_.width || output_.width == 0) {
    return;
  }
  for (ColumnLayout& layout : layouts_) {
    const std::size_t fold = layout.heading.find_first_of("._") + 1;
    layout.prefix = layout.heading.substr(0, fold);
    layout.heading.erase(0, fold);
  }
  for (const Visibility dropped : {Visibility::detail, Visibility::extra}) {
    for (std::size_t place = layouts_.size(); place-- > 0;) {
      if (lay_out() > output_.width &&
          piece.columns[layouts_[place].column].visibility == dropped) {
        layouts_.erase(layouts_.begin() + static_cast<std::ptrdiff_t>(place));
      }
    }
  }
  lay_out();
}

void TableWriter::start(const OutputTable& piece) {
  const Format format = output_.format;
  std::string alignment;
  for (std::size_t index = 0; index < piece.columns.size(); ++index) {
    const TableColumn& column = piece.columns[index];
    if (is_for_programs(format) || column.visibility != Visibility::to_programs) {
      const bool is_left =
          piece.rows > 0 && std::holds_alternative<std::string_view>(column.cell(0));
      layouts_.push_back({index, format_text(column.name, format), 0, is_left,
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
    if (std::any_of(layouts_.begin(), layouts_.end(), [](auto& at) { return !at.above.empty(); })) {
      append_row(&ColumnLayout::above);
    }
  }
  append_row(&ColumnLayout::heading);
  if (format == Format::markdown) {
    for (ColumnLayout& layout : layouts_) {
      layout.text = layout.is_left ? ":--" : "--:";
    }
    append_row(&ColumnLayout::text);
  }
  if (format == Format::latex) {
    pending_ += "\\hline\n";
  }
}

void TableWriter::append_row(std::string ColumnLayout::*part) {
  const auto [before, between, after] = row_marks[static_cast<std::size_t>(output_.format)];
  pending_ += before;
  for (const ColumnLayout& layout : layouts_) {
    const std::string& text = layout.*part;
    if (&layout != layouts_.data()) {
      pending_ += between;
    }
    if (output_.format == Format::text) {
      const std::string padding(layout.width - std::min(layout.width, characters(text)), ' ');
      pending_ += layout.is_left ? text + padding : padding + text;
    } else if (output_.format == Format::json) {
      pending_.append(layout.heading).append(": ").append(text);
    } else {
      pending_ += text;
    }
  }
  if (output_.format == Format::text) {
    pending_.erase(pending_.find_last_not_of(' ') + 1);
  }
  pending_ += after;
}

void TableWriter::write_binary(const OutputTable& piece) {
  if (binary_columns_.empty()) {
    *output_.tables << binary_table_signature;
    for (const TableColumn& column : piece.columns) {
      binary_columns_.emplace_back(column.name);
    }
  }
  std::vector<double> cells(binary_columns_.size());
  for (std::size_t row = 0; row < piece.rows; ++row, ++rows_written_) {
    for (std::size_t column = 0; column < cells.size(); ++column) {
      cells[column] = binary_columns_[column].encode(piece.columns[column].cell(row));
    }
    pending_.append(reinterpret_cast<const char*>(cells.data()), cells.size() * sizeof(double));
    if (pending_.size() >= bytes_a_write) {
      *output_.tables << pending_;
      pending_.clear();
    }
  }
}

void TableWriter::write(const OutputTable& piece) {
  if (output_.format == Format::binary) {
    write_binary(piece);
    return;
  }
  if (layouts_.empty()) {
    start(piece);
  }
  for (std::size_t row = 0; row < piece.rows; ++row, ++rows_written_) {
    pending_ += output_.format == Format::json && rows_written_ > 0 ? "," : "";
    for (ColumnLayout& layout : layouts_) {
      if (const Cell cell = piece.columns[layout.column].cell(row);
          row == 0 || cell != layout.cell) {
        layout.cell = cell;
        format_cell(cell, output_.format, layout.is_scientific, layout.text);
      }
    }
    append_row(&ColumnLayout::text);
    if (pending_.size() >= bytes_a_write) {
      *output_.tables << pending_;
      pending_.clear();
    }
  }
}

void TableWriter::finish() {
  if (output_.format == Format::binary) {
    std::vector<BinaryColumn> columns;
    columns.reserve(binary_columns_.size());
    for (BinaryColumnWriter& column : binary_columns_) {
      columns.push_back(std::move(column).finish());
    }
    pending_ += binary_table_ending(columns, rows_written_);
  }
  if (output_.format == Format::json) {
    pending_ += "\n]\n";
  }
  if (output_.format == Format::latex) {
    pending_ += "\\hline\n\\end{tabular}\n";
  }
  *output_.tables << pending_;
}

}  // namespace trellis::analysis
