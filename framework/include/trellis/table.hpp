#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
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

class DataTable;
struct BinaryTable;
using ColumnList = std::vector<std::size_t>;

/// How a table was saved, and what to keep of it. What is left unset is worked out from its
/// content.
struct TableFormat {
  std::string encoding = "UTF-8";
  /// A space stands for any run of spaces and tabs.
  std::optional<char> delimiter;
  std::optional<char> decimal;
  std::optional<bool> header;
  std::size_t skip = 0;
  /// What stands for a missing cell besides an empty one, if not the usual marks.
  std::optional<Words> missing_marks;

  /// Given the table before it has rows, picks the columns whose cells are also kept as written.
  std::function<ColumnList(const DataTable&)> verbatim;
  /// Whether `,,` is a row, as is a blank line between the rows of a single column.
  bool keeps_empty_rows = false;
  /// Whether a table with `bad_lines` is read all the same.
  bool keeps_bad_lines = false;

  /// From the keys of `with_table_parameters`, where `settings` has them.
  static TableFormat from(const Settings& settings);
  /// For a file that comes later than the one for which the keys were written.
  static TableFormat for_new_file(const Settings& settings);
};

/// `own`, then `encoding`, `delimiter`, `decimal`, `header`, `skip` and `missing_marks`.
Parameters with_table_parameters(Parameters own);

struct TableColumn {
  /// `column3` where the file gives none.
  std::string name;
  bool is_named = false;
  /// How many of its cells were read as numbers, as text, and as missing.
  std::size_t numbers = 0;
  std::size_t words = 0;
  std::size_t missing = 0;
  /// Its different words as written; of a verbatim column, all its different cells.
  std::vector<std::string> texts;
  /// For each row of a verbatim column, the index of its text.
  std::vector<std::uint32_t> row_texts;
  bool has_percent = false;
  /// Whether the table itself says so, as a DataFrame can. Such a column is verbatim.
  bool holds_categories = false;
  /// Why its numbers cannot be trusted: an unclear decimal sign, or mixed units.
  std::string doubt;
};

/// A line that cannot be a row, and why.
struct BadLine {
  std::size_t line = 0;
  std::string fault;
};

/// Gathers what is wrong with a table, so that it is refused once.
class Problems {
 public:
  void add(const InputError& error) { errors_.push_back(error); }
  void check(const std::function<void()>& step);
  /// Throws them as one, if there are any.
  void refuse() const;

 private:
  std::vector<InputError> errors_;
};

/// A delimited text file as people save it, or a table from Python. A cell is a number, a text or
/// missing, in 8 bytes.
///
/// Nothing is wrong with a column until it is asked for; each refusal names the line and column.
class DataTable {
 public:
  DataTable(UserFile file, const TableFormat& format);
  /// The file that the key `name` gives. With `keeps_bad_lines`, the caller must `report` them.
  DataTable(const Settings& settings, std::string_view name, bool keeps_bad_lines = false);

  [[nodiscard]] const UserFile& file() const { return file_; }
  [[nodiscard]] std::size_t rows() const { return lines_.size(); }
  [[nodiscard]] const std::vector<TableColumn>& columns() const { return columns_; }
  [[nodiscard]] bool has_header() const { return has_header_; }
  /// What was skipped, for the user.
  [[nodiscard]] const std::vector<std::string>& notes() const { return notes_; }
  [[nodiscard]] const std::vector<BadLine>& bad_lines() const { return bad_lines_; }
  /// Adds the bad lines.
  void report(Problems& problems) const;
  /// All columns but the unnamed ones that are empty or that label the rows, as pandas and R write.
  [[nodiscard]] ColumnList data_columns() const;

  /// The column of exactly this name, or else the only one that is equal when `folded`.
  [[nodiscard]] std::optional<std::size_t> find(std::string_view name) const;
  [[nodiscard]] std::optional<std::size_t> find_any(
      std::initializer_list<std::string_view> names) const;
  /// The columns that the key `name` lists, by name or by number from 1.
  [[nodiscard]] ColumnList select(const Settings& settings, std::string_view name) const;

  /// NaN unless the cell is a number. The cells of a row lie side by side.
  [[nodiscard]] const double& number(std::size_t row, std::size_t column) const {
    return cells_[row * columns_.size() + column];
  }
  [[nodiscard]] bool is_missing(std::size_t row, std::size_t column) const;
  /// A number in its one spelling; empty if the cell is missing.
  [[nodiscard]] std::string text(std::size_t row, std::size_t column) const;
  /// The cell as it was typed if its column is verbatim, else its `text`.
  [[nodiscard]] std::string written(std::size_t row, std::size_t column) const;
  /// Whether each number of a column is one more than the one above.
  [[nodiscard]] bool counts_rows(std::size_t column) const;
  [[nodiscard]] std::size_t line(std::size_t row) const { return lines_[row]; }
  [[nodiscard]] InputError error(std::size_t row, std::size_t column,
                                 const std::string& message) const;

  /// Refuses a column that holds text. `advice` ends the message.
  void require_numbers(std::size_t column, std::string_view advice = "") const;
  /// Refuses missing cells, giving their count and the first place.
  void require_complete(const ColumnList& columns, std::string_view advice = "") const;
  /// Both, and the bad lines, in one refusal.
  void require_complete_numbers(const ColumnList& columns) const;
  /// Returns how many rows it dropped.
  std::size_t drop_incomplete(const ColumnList& columns);

  /// For each of the `texts` of a column, its index among `categories`, or -1.
  [[nodiscard]] std::vector<double> category_codes(std::size_t column,
                                                   std::span<const std::string> categories) const;
  /// The code of a cell of a verbatim column or a column of words; NaN if it is missing.
  [[nodiscard]] double category(std::size_t row, std::size_t column,
                                std::span<const double> codes) const;

  /// [row][column] of columns that are numbers; a missing cell is NaN.
  [[nodiscard]] std::vector<double> copy(const ColumnList& columns) const;
  /// `copy` of columns that must be numbers throughout.
  [[nodiscard]] std::vector<double> complete_numbers(const ColumnList& columns) const;

 private:
  class Reader;

  void name_columns(std::size_t width, const Words& names);
  void read_text(const TableFormat& format);
  void read_binary(const BinaryTable& table, const TableFormat& format);
  void keep_rows(const std::function<bool(std::size_t)>& is_kept);
  [[nodiscard]] ColumnList with_gaps(ColumnList columns) const;

  UserFile file_;
  /// What messages call a row's place.
  std::string_view line_word_ = "line";
  bool has_header_ = false;
  std::vector<TableColumn> columns_;
  std::multimap<std::string, std::size_t> by_folded_name_;
  std::vector<double> cells_;
  std::vector<std::uint32_t> lines_;
  std::vector<std::string> notes_;
  std::vector<BadLine> bad_lines_;
};

}  // namespace trellis
