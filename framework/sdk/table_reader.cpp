// Reads a table in one pass and in pieces, so that only its cells are ever held.
#include <algorithm>
#include <array>
#include <filesystem>
#include <unordered_map>

#include <fmt/format.h>

#include <trellis/table.hpp>

#include "sdk/table_cell.hpp"
#include "sdk/table_layout.hpp"
#include "sdk/table_numbers.hpp"
#include "sdk/table_sample.hpp"

namespace trellis {
namespace {

constexpr std::size_t most_table_cells = 1'000'000'000;

struct TextHash : std::hash<std::string_view> {
  using is_transparent = void;
};
using TextCodes = std::unordered_map<std::string, std::uint32_t, TextHash, std::equal_to<>>;

}  // namespace

class Table::Reader final : public RecordParser {
 public:
  Reader(Table& table, const TableLayout& layout, const TableFormat& format)
      : RecordParser(layout.delimiter),
        table_(table),
        layout_(layout),
        numbers_(layout.width, ColumnNumbers(format.decimal)),
        codes_(layout.width),
        row_(layout.width) {}

  void complete() {
    if (!finish()) {
      throw table_.file_.error(line(), "a quote is opened and never closed");
    }
    settle_decimal_signs(numbers_, layout_.delimiter.character, table_.columns_, table_.cells_);
    for (TableColumn& counts : table_.columns_) {
      counts.missing = table_.rows() - counts.numbers - counts.words;
    }
  }

 private:
  void add_cell(std::string_view text) override {
    const std::size_t column = cells_in_record_++;
    if (column == 0) {
      is_passed_over_ = line() < layout_.first_data_line || starts_remark(text);
    }
    if (is_passed_over_) {
      return;
    }
    if (column >= row_.size()) {
      is_too_wide_ = is_too_wide_ || !trim_spaces(text).empty();
      return;
    }
    if (const double cell = numbers_[column].read_plain(text);
        cell_kind(cell) != CellKind::missing) {
      ++table_.columns_[column].numbers;
      is_filled_ = true;
      row_[column] = cell;
    } else if (const auto known = codes_[column].find(text); known != codes_[column].end()) {
      ++table_.columns_[column].words;
      is_filled_ = true;
      row_[column] = boxed_cell(CellKind::text, known->second);
    } else {
      row_[column] = read_unusual(trim_spaces(text), column);
    }
  }

  double read_unusual(std::string_view text, std::size_t index) {
    is_filled_ = is_filled_ || !text.empty();
    if (marks_missing(text)) {
      return boxed_cell(CellKind::missing);
    }
    TableColumn& column = table_.columns_[index];
    if (const auto value = numbers_[index].read(text, line())) {
      ++column.numbers;
      return *value;
    }
    ++column.words;
    const auto [found, is_new] = codes_[index].try_emplace(composed(text), column.texts.size());
    if (is_new) {
      column.texts.push_back(found->first);
    }
    return boxed_cell(CellKind::text, found->second);
  }

  void end_record() override {
    if (is_too_wide_ || (is_filled_ && cells_in_record_ < row_.size())) {
      throw table_.file_.error(
          line(), fmt::format("this line has {}, but the table has {}",
                              counted(cells_in_record_, "cell"), counted(row_.size(), "column")));
    }
    if (is_filled_) {
      if (table_.cells_.size() + row_.size() > most_table_cells) {
        throw table_.file_.error(fmt::format("a table may have {} cells", most_table_cells));
      }
      table_.cells_.insert(table_.cells_.end(), row_.begin(), row_.end());
      table_.lines_.push_back(line());
    }
    cells_in_record_ = 0;
    is_filled_ = false;
  }

  Table& table_;
  const TableLayout& layout_;
  std::vector<ColumnNumbers> numbers_;
  std::vector<TextCodes> codes_;

  std::vector<double> row_;
  std::size_t cells_in_record_ = 0;
  bool is_filled_ = false;
  bool is_too_wide_ = false;
  bool is_passed_over_ = false;
};

namespace {

std::vector<TableColumn> name_table_columns(const TableLayout& layout) {
  std::unordered_map<std::string_view, std::size_t> uses;
  for (const std::string& name : layout.names) {
    ++uses[name];
  }
  std::vector<TableColumn> columns(layout.width);
  for (std::size_t index = 0; index < columns.size(); ++index) {
    TableColumn& column = columns[index];
    column.name = fmt::format("column{}", index + 1);
    column.is_named = !layout.names.empty() && !layout.names[index].empty();
    if (column.is_named) {
      const std::string& name = layout.names[index];
      column.name = uses[name] == 1 ? name : name + '_' + column.name;
    }
  }
  return columns;
}

void refuse_totals(const Table& table) {
  constexpr std::array<std::string_view, 7> words{"total", "totals", "total:", "grandtotal",
                                                  "summe", "合计",   "总计"};
  const std::size_t last = table.rows() - 1;
  for (std::size_t column = 0; column < table.columns().size(); ++column) {
    const std::string text = table.text(last, column);
    if (std::ranges::find(words, folded(text)) != words.end()) {
      std::size_t first = 0;
      while (table.text(first, column) != text) {
        ++first;
      }
      if (first == last) {
        throw table.error(last, column, "this looks like a row of totals; delete it");
      }
    }
  }
}

}  // namespace

Table::Table(UserFile file, const TableFormat& format) : file_(std::move(file)) {
  TextFile source(file_, format.encoding);
  std::string start;
  const std::size_t sample_bytes = read_sample(source, start, format.skip, file_);
  const TableLayout layout = find_layout({start.data(), sample_bytes}, format, file_);
  has_header_ = !layout.names.empty();
  columns_ = name_table_columns(layout);
  for (const TableColumn& column : columns_) {
    by_folded_name_.emplace(folded(column.name), by_folded_name_.size());
  }
  if (layout.lines_passed_over > 0) {
    notes_.push_back(counted(layout.lines_passed_over, "line") + " above the data passed over");
  }

  Reader reader(*this, layout, format);
  reader.parse(start);
  // Growing would hold the cells twice, and memory that is reserved but not used costs nothing.
  std::error_code unknown_size;
  const std::uintmax_t bytes = std::filesystem::file_size(file_.path, unknown_size);
  if (!unknown_size && bytes > start.size()) {
    cells_.reserve(std::min<double>(1.5 * bytes / start.size() * cells_.size(), most_table_cells));
  }
  for (std::string_view text = source.next(); !text.empty(); text = source.next()) {
    reader.parse(text);
  }
  reader.complete();
  if (rows() == 0) {
    throw file_.error("there is no row of data");
  }
  refuse_totals(*this);
}

}  // namespace trellis
