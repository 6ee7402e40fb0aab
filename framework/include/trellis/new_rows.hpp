// The rows for which `trellis predict` answers.
#pragma once

#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <vector>

#include <trellis/data.hpp>
#include <trellis/settings.hpp>

namespace trellis {

class DataTable;

struct NewFile {
  std::string path;
  /// The columns to copy to the answers, by name or by number from 1.
  std::vector<std::string> kept;

  [[nodiscard]] std::vector<std::size_t> kept_columns(const DataTable& table) const;
  /// For a file that is not a table.
  void refuse_kept_columns() const;
};

struct TextColumn {
  std::string name;
  std::vector<std::string> cells;
};

/// These rows of a verbatim column, as they were typed.
TextColumn text_column(const DataTable& table, std::size_t column,
                       std::span<const std::size_t> rows);

/// Only `inputs` must be filled.
struct NewRows {
  /// [row][input], in original units. Categories are one-hot, and a missing cell is NaN.
  std::vector<double> inputs;
  /// What tells the rows apart, such as ids and dates.
  std::vector<TextColumn> kept;
  /// Each row's line in the file.
  std::vector<std::size_t> lines;
  /// Each row's day, ascending, as `Dataset::days` counts them.
  std::vector<double> days;
  /// The rows that get no answer, and why.
  std::map<std::size_t, std::string> unanswered;
  std::vector<std::string> notes;
  /// Where each position of a row gets an answer of its own: how many only fill up the last row.
  std::size_t spare_positions = 0;
};

/// A table whose columns are matched to the schema's features by name.
NewRows read_table_rows(const Settings& settings, const Schema& schema, const NewFile& file);
/// Its `inputs` alone. A row that can get no answer is refused.
std::vector<double> read_table_inputs(const Settings& settings, const Schema& schema,
                                      const std::string& path);

}  // namespace trellis
