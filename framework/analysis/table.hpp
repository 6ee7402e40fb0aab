#pragma once

#include <cstddef>
#include <functional>
#include <iosfwd>
#include <string>
#include <vector>

#include "analysis/binary_writer.hpp"
#include "analysis/cell.hpp"

namespace trellis::analysis {

/// Who sees a column. A narrow terminal loses the details first, then the extras, from the right.
enum class Visibility { always, extra, detail, to_programs };

/// People see a column only where it tells them something.
inline Visibility visible_if(bool is_telling, Visibility visibility = Visibility::always) {
  return is_telling ? visibility : Visibility::to_programs;
}

struct TableColumn {
  std::string name;
  std::function<Cell(std::size_t row)> cell;
  Visibility visibility = Visibility::always;
};

/// Cells are computed as they are written, so a long table takes no memory.
struct OutputTable {
  std::size_t rows = 0;
  std::vector<TableColumn> columns;

  void add(std::string name, std::function<Cell(std::size_t row)> cell,
           Visibility visibility = Visibility::always) {
    columns.push_back({std::move(name), std::move(cell), visibility});
  }
};

/// Where tables and the sentences around them go.
struct TableOutput {
  std::ostream* tables = nullptr;
  /// Takes the sentences if the format is for programs.
  std::ostream* remarks = nullptr;
  Format format = Format::text;
  /// The characters on a line of text, or 0 for any number.
  std::size_t width = 0;

  [[nodiscard]] bool is_for_programs() const { return analysis::is_for_programs(format); }
  /// A paragraph, with a line a sentence.
  void say(const std::vector<std::string>& sentences) const;
  void write(const OutputTable& table) const;
  /// An empty line between two parts.
  void skip_line() const;
};

/// Writes one table from pieces that have the same columns.
class TableWriter {
 public:
  explicit TableWriter(const TableOutput& output) : output_(output) {}

  void write(const OutputTable& piece);
  /// Follows at least one piece.
  void finish();

 private:
  struct ColumnLayout {
    std::size_t column = 0;
    std::string heading;
    std::size_t width = 0;
    bool is_left = false;
    /// Whether its numbers all get an exponent, because some are tiny.
    bool is_scientific = false;
    /// In narrow text, the first part of the heading, and what stands for it on a line above.
    std::string prefix;
    std::string above;
    /// The cell of the row in hand. Most repeat the one above, and are not formatted again.
    Cell cell;
    std::string text;
  };

  void write_binary(const OutputTable& piece);
  void start(const OutputTable& piece);
  void fit_to_width(const OutputTable& piece);
  void append_row(std::string ColumnLayout::*part);

  TableOutput output_;
  std::vector<ColumnLayout> layouts_;
  std::vector<BinaryColumnWriter> binary_columns_;
  std::size_t rows_written_ = 0;
  std::string pending_;
};

}  // namespace trellis::analysis
