#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <trellis/data.hpp>
#include <trellis/parameter.hpp>
#include <trellis/settings.hpp>
#include <trellis/text_file.hpp>

namespace trellis {

/// How a table was saved. What is left unset is worked out from its content.
struct TableFormat {
  std::string encoding = "UTF-8";
  /// A space stands for any run of spaces and tabs.
  std::optional<char> delimiter;
  std::optional<char> decimal;
  std::optional<bool> header;
  std::size_t skip = 0;

  /// From the keys of `with_table_parameters`, where `settings` has them.
  static TableFormat from(const Settings& settings);
  /// For a file that comes later than the one for which the keys were written.
  static TableFormat for_new_file(const Settings& settings);
};

/// `own`, then `encoding`, `delimiter`, `decimal`, `header` and `skip`.
Parameters with_table_parameters(Parameters own);

struct TableColumn {
  /// `column3` where the file gives none.
  std::string name;
  bool is_named = false;
  /// How many of its cells were read as numbers, as text, and as missing.
  std::size_t numbers = 0;
  std::size_t words = 0;
  std::size_t missing = 0;
  std::vector<std::string> texts;
  /// Why its numbers cannot be trusted, if their decimal sign is unclear.
  std::string doubt;
};

using ColumnList = std::vector<std::size_t>;

/// A delimited text file as people save it. A cell is a number, a text or missing, in 8 bytes.
///
/// Nothing is wrong with a column until it is asked for; each refusal names the line and column.
class Table {
 public:
  Table(UserFile file, const TableFormat& format);
  /// The file that the key `name` gives.
  Table(const Settings& settings, std::string_view name)
      : Table({settings.text(name), settings.key(name)}, TableFormat::from(settings)) {}

  [[nodiscard]] const UserFile& file() const { return file_; }
  [[nodiscard]] std::size_t rows() const { return lines_.size(); }
  [[nodiscard]] const std::vector<TableColumn>& columns() const { return columns_; }
  [[nodiscard]] bool has_header() const { return has_header_; }
  /// Whatever was passed over, for the user.
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }
  /// All columns but the unnamed ones that are empty or that label the rows, as pandas and R write.
  [[nodiscard]] ColumnList data_columns() const;

  /// The column of exactly this name, or else the only one that is equal when `folded`.
  [[nodiscard]] std::optional<std::size_t> find(std::string_view name) const;
  [[nodiscard]] std::optional<std::size_t> find_any(
      std::initializer_list<std::string_view> names) const;
  /// The columns that the key `name` lists, by name or by number from 1.
  [[nodiscard]] ColumnList select(const Settings& settings, std::string_view name) const;

  /// NaN unless the cell is a number.
  [[nodiscard]] double number(std::size_t row, std::size_t column) const {
    return cells_[row * columns_.size() + column];
  }
  [[nodiscard]] bool is_missing(std::size_t row, std::size_t column) const;
  /// A number in its one spelling; empty if the cell is missing.
  [[nodiscard]] std::string text(std::size_t row, std::size_t column) const;
  /// The different values of a column as text, in the order in which they first come.
  [[nodiscard]] std::vector<std::string> distinct(std::size_t column) const;
  /// Whether each number of a column is one more than the one above.
  [[nodiscard]] bool counts_rows(std::size_t column) const;
  [[nodiscard]] std::size_t line(std::size_t row) const { return lines_[row]; }
  [[nodiscard]] InputError error(std::size_t row, std::size_t column,
                                 const std::string& message) const;

  /// Refuses a column that holds text. `advice` ends the message.
  void require_numbers(std::size_t column, std::string_view advice = "") const;
  /// Refuses missing cells, giving their count and the first place.
  void require_complete(const ColumnList& columns, std::string_view advice = "") const;
  /// Returns how many rows it dropped.
  std::size_t drop_incomplete(const ColumnList& columns);
  /// Replaces each value of a column by its index among `categories`.
  void encode(std::size_t column, std::span<const std::string> categories);

  /// [row][column] of columns that are numbers or encoded; a missing cell is NaN.
  [[nodiscard]] std::vector<double> copy(const ColumnList& columns) const;
  /// The same for distinct columns, in the table's own memory. No cell is left after it.
  [[nodiscard]] std::vector<double> release(const ColumnList& columns);
  /// `copy` of columns that must be numbers throughout.
  [[nodiscard]] std::vector<double> complete_numbers(const ColumnList& columns) const;

 private:
  class Reader;

  [[nodiscard]] ColumnList with_gaps(ColumnList columns) const;

  UserFile file_;
  bool has_header_ = false;
  std::vector<TableColumn> columns_;
  std::multimap<std::string, std::size_t> by_folded_name_;
  std::vector<double> cells_;
  std::vector<std::uint32_t> lines_;
  std::vector<std::string> notes_;
};

}  // namespace trellis
