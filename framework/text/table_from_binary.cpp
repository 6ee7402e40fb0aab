// Fills a table from its binary form, in which the type of every cell is known.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <unordered_map>

#include <trellis/table.hpp>

#include "text/binary_table.hpp"
#include "text/table_cell.hpp"

namespace trellis {
namespace {

/// Gives each different text of a column one place among its `texts`.
class TextPlaces {
 public:
  explicit TextPlaces(std::vector<std::string>& texts) : texts_(&texts) {}

  std::uint32_t of(const std::string& text) {
    const auto [known, is_new] = places_.try_emplace(text, texts_->size());
    if (is_new) {
      texts_->push_back(text);
    }
    return known->second;
  }

 private:
  std::vector<std::string>* texts_;
  std::unordered_map<std::string, std::uint32_t> places_;
};

/// Turns the cells of one column into those of a DataTable.
class BinaryCells {
 public:
  BinaryCells(const BinaryColumn& given, TableColumn& column, const TableFormat& format)
      : column_(&column), places_(column.texts) {
    const Words marks = format.missing_marks.value_or(Words{});
    for (const std::string& word : given.words) {
      word_cells_.push_back(marks_missing(word, marks)
                                ? boxed_cell(CellKind::missing)
                                : boxed_cell(CellKind::text, places_.of(word)));
    }
    for (const std::string& mark : marks) {
      if (const auto number = parse_number(mark)) {
        missing_numbers_.push_back(*number);
      }
    }
  }

  [[nodiscard]] bool has_missing_numbers() const { return !missing_numbers_.empty(); }

  double read(double given) {
    double cell = given;
    if (std::isinf(given)) {  // as in a text file, where it is no number either
      cell = boxed_cell(CellKind::text, places_.of(number_text(given)));
    } else if (cell_kind(given) == CellKind::text && cell_index(given) < word_cells_.size()) {
      cell = word_cells_[cell_index(given)];
    } else if (std::isnan(given) || std::ranges::count(missing_numbers_, given) > 0) {
      cell = boxed_cell(CellKind::missing);
    }
    column_->words += cell_kind(cell) == CellKind::text ? 1 : 0;
    column_->missing += cell_kind(cell) == CellKind::missing ? 1 : 0;
    return cell;
  }

  /// Of a cell that was read.
  std::uint32_t text_place(double cell) {
    return cell_kind(cell) == CellKind::text
               ? cell_index(cell)
               : places_.of(std::isnan(cell) ? "" : number_text(cell));
  }

 private:
  TableColumn* column_;
  TextPlaces places_;
  std::vector<double> word_cells_;
  std::vector<double> missing_numbers_;
};

template <class T>
void append_cells(std::string_view bytes, std::vector<BinaryCells>& columns,
                  std::vector<double>& cells) {
  const bool checks_numbers = columns[0].has_missing_numbers();
  std::vector<T> row(columns.size());
  for (; !bytes.empty(); bytes.remove_prefix(row.size() * sizeof(T))) {
    std::memcpy(row.data(), bytes.data(), row.size() * sizeof(T));  // they may not be aligned
    const auto added = cells.insert(cells.end(), row.begin(), row.end());
    for (std::size_t column = 0; column < row.size(); ++column) {
      if (double& cell = added[static_cast<std::ptrdiff_t>(column)];
          checks_numbers || !std::isfinite(cell)) {
        cell = columns[column].read(cell);
      }
    }
  }
}

}  // namespace

void DataTable::read_binary(const BinaryTable& table, const TableFormat& format) {
  line_word_ = "row";
  std::vector<BinaryCells> readers;
  ColumnList verbatim = format.verbatim ? format.verbatim(*this) : ColumnList{};
  for (std::size_t column = 0; column < columns_.size(); ++column) {
    readers.emplace_back(table.columns[column], columns_[column], format);
    if (table.columns[column].holds_categories()) {
      columns_[column].holds_categories = true;
      verbatim.push_back(column);
    }
  }
  cells_.reserve(table.rows * columns_.size());
  (table.cell_bytes == sizeof(double)  ? append_cells<double>
   : table.cell_bytes == sizeof(float) ? append_cells<float>
                                       : append_cells<std::uint8_t>)(table.cells, readers, cells_);
  lines_.resize(table.rows);
  std::iota(lines_.begin(), lines_.end(), 1);
  for (TableColumn& column : columns_) {
    column.numbers = rows() - column.words - column.missing;
  }
  for (const std::size_t column : verbatim) {
    for (auto& places = columns_[column].row_texts; places.size() < rows();) {
      places.push_back(readers[column].text_place(number(places.size(), column)));
    }
  }
}

}  // namespace trellis
