#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <iosfwd>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "grid/grid.hpp"

namespace trellis::analysis {

enum class Format { text, csv, json, markdown, latex };
inline constexpr std::array<std::string_view, 5> format_names{"text", "csv", "json", "markdown",
                                                              "latex"};

/// CSV and JSON are for programs: they get every column and every digit, and no prose.
inline bool is_for_programs(Format format) {
  return format == Format::csv || format == Format::json;
}

/// A parameter's value, as it is stored.
struct Numeral {
  std::string_view text;
};

/// NaN and the empty text are "no value".
using Cell = std::variant<double, std::size_t, std::string_view, Numeral>;

/// As people see a `Numeral`: a long fraction has six digits.
std::string short_numeral(std::string_view text);

Cell cell_of(const KeyColumn& column, std::size_t row);

/// Who sees a column. A narrow terminal loses the details first, then the extras, from the right.
enum class Shown { always, extra, detail, to_programs };

struct TableColumn {
  std::string name;
  std::function<Cell(std::size_t row)> cell;
  Shown shown = Shown::always;
};

/// Cells are computed as they are written, so a long table takes no memory.
struct Table {
  std::size_t rows = 0;
  std::vector<TableColumn> columns;

  void add(std::string name, Shown shown, std::function<Cell(std::size_t row)> cell) {
    columns.push_back({std::move(name), std::move(cell), shown});
  }
};

/// Where tables and the sentences around them go.
struct Sink {
  std::ostream* tables = nullptr;
  /// Takes the sentences if the format is for programs.
  std::ostream* remarks = nullptr;
  Format format = Format::text;
  /// The characters on a line of text, or 0 for any number.
  std::size_t width = 0;

  /// A paragraph, with a line a sentence.
  void say(const std::vector<std::string>& sentences) const;
  void write(const Table& table) const;
  /// An empty line between two parts.
  void skip_line() const;
};

/// Writes one table from pieces that have the same columns.
class TableWriter {
 public:
  explicit TableWriter(const Sink& sink) : sink_(sink) {}

  void write(const Table& piece);
  /// Follows at least one piece.
  void finish();

 private:
  void start(const Table& piece);
  void fit_to_width(const Table& piece);
  void append_row(const std::function<std::string(std::size_t place)>& text_at);
  void flush();

  struct Placed {
    std::size_t column = 0;
    std::string heading;
    std::size_t width = 0;
    bool is_left = false;
    /// Whether its numbers all get an exponent, because some are tiny.
    bool is_scientific = false;
    /// In narrow text, the first part of the heading, and what stands for it on a line above.
    std::string prefix;
    std::string above;
  };

  Sink sink_;
  std::vector<Placed> layout_;
  std::size_t rows_written_ = 0;
  std::string pending_;
};

}  // namespace trellis::analysis
