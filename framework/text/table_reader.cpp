// Reads a table in one pass and in pieces, so that only its cells are ever held.
#include <algorithm>
#include <array>
#include <filesystem>
#include <new>
#include <unordered_map>
#include <utility>

#include <fmt/format.h>

#include <trellis/table.hpp>

#include "text/binary_table.hpp"
#include "text/table_cell.hpp"
#include "text/table_layout.hpp"
#include "text/table_numbers.hpp"
#include "text/table_sample.hpp"

namespace trellis {
namespace {

constexpr std::size_t most_table_cells = 1'000'000'000;

struct TextHash : std::hash<std::string_view> {
  using is_transparent = void;
};
struct TextCode {
  std::uint32_t index = 0;
  bool is_word = false;
};
using TextCodes = std::unordered_map<std::string, TextCode, TextHash, std::equal_to<>>;

}  // namespace

class DataTable::Reader final : public RecordParser {
 public:
  Reader(DataTable& table, const TableLayout& layout, const TableFormat& format)
      : RecordParser(layout.delimiter),
        table_(table),
        layout_(layout),
        format_(format),
        numbers_(layout.width, ColumnNumbers(format.decimal)),
        codes_(layout.width),
        is_verbatim_(layout.width),
        is_quick_(layout.width),
        row_(layout.width),
        row_texts_(layout.width) {
    for (const std::size_t column : format.verbatim ? format.verbatim(table) : ColumnList{}) {
      if (std::exchange(is_verbatim_[column], 1) == 0) {
        verbatim_.push_back(column);
      }
    }
  }

  void complete() {
    if (!finish()) {
      table_.bad_lines_.push_back({line(), "a quote is opened and never closed"});
    }
    for (std::size_t column = 0; column < row_.size(); ++column) {
      TableColumn& counts = table_.columns_[column];
      counts.numbers = table_.rows() - counts.words - counts.missing;
      settle_none(column);
    }
    settle_decimal_signs(numbers_, layout_.delimiter.character, table_.columns_, table_.cells_);
    const auto note = [&](std::size_t count, std::string_view noun, std::string_view fate) {
      if (count > 0) {
        table_.notes_.push_back(fmt::format("{} {}", counted(count, noun), fate));
      }
    };
    note(lines_above_ - std::min<std::size_t>(lines_above_, table_.has_header_), "line",
         "above the data skipped");
    note(remarks_, "comment line", "skipped");
    note(empty_lines_ + blank_lines_.size(), "empty line", "skipped");
    note(joined_lines_, "line", "joined to the one before by quotes");
  }

 private:
  enum class Record : std::uint8_t { row, above_data, remark };

  void add_cell(std::string_view text) override {
    const std::size_t column = cells_in_record_++;
    if (column == 0) {
      kind_ = line() < layout_.first_data_line ? Record::above_data
              : starts_remark(text)            ? Record::remark
                                               : Record::row;
    }
    if (kind_ == Record::row && column < row_.size() && is_quick_[column] != 0) {
      const double cell = row_[column] = numbers_[column].read_plain(text);
      if (cell_kind(cell) != CellKind::missing && (numbers_[column].has_bare() || cell == 0)) {
        is_filled_ = true;
        return;
      }
    }
    add_other_cell(text, column);
  }

  [[gnu::noinline]] void add_other_cell(std::string_view text, std::size_t column) {
    if (further_lines() > 0 && text.find_first_of("\r\n") != text.npos) {
      joined_cell_ = text;
    }
    if (kind_ == Record::row) {
      read_cell(trim_spaces(text), column);
    } else {
      held_cells_.emplace_back(trim_spaces(text));
    }
  }

  void read_cell(std::string_view text, std::size_t column) {
    if (column >= row_.size()) {
      is_too_wide_ = is_too_wide_ || !text.empty();
      return;
    }
    is_filled_ = is_filled_ || !text.empty();
    if (is_verbatim_[column] != 0) {
      row_texts_[column] = text_index(text, column);
    }
    row_[column] = cell_of(text, column);
    if (cell_kind(row_[column]) < CellKind::undecided) {
      no_numbers_.push_back(column);
    }
  }

  double cell_of(std::string_view text, std::size_t column) {
    if (format_.missing_marks && marks_missing(text, format_.missing_marks)) {
      return boxed_cell(CellKind::missing);
    }
    ColumnNumbers& numbers = numbers_[column];
    if (const double cell = numbers.read_plain(text); cell_kind(cell) != CellKind::missing) {
      numbers.note_unit("", cell, text, line());
      is_quick_[column] = is_verbatim_[column] == 0 && !format_.missing_marks;
      return cell;
    }
    if (const auto known = codes_[column].find(text);
        known != codes_[column].end() && known->second.is_word) {
      return boxed_cell(CellKind::text, known->second.index);
    }
    if (!format_.missing_marks && marks_missing(text, std::nullopt) && text != "None") {
      return boxed_cell(CellKind::missing);
    }
    if (const auto value = numbers.read(text, line())) {
      numbers.note_unit(unit_sign(text), *value, text, line());
      return *value;
    }
    return boxed_cell(CellKind::text, text_index(text, column, true));
  }

  std::uint32_t text_index(std::string_view text, std::size_t column, bool is_word = false) {
    std::vector<std::string>& texts = table_.columns_[column].texts;
    auto found = codes_[column].find(text);
    if (found == codes_[column].end()) {
      found =
          codes_[column].emplace(text, TextCode{static_cast<std::uint32_t>(texts.size())}).first;
      texts.emplace_back(text);
    }
    found->second.is_word |= is_word;
    return found->second.index;
  }

  void end_record() override {
    if (kind_ == Record::remark && layout_.is_full_row(held_cells_)) {
      kind_ = Record::row;
      for (std::size_t column = 0; column < held_cells_.size(); ++column) {
        read_cell(held_cells_[column], column);
      }
    }
    if (kind_ == Record::row) {
      end_row();
    } else if (std::ranges::all_of(held_cells_, &std::string::empty)) {
      ++empty_lines_;
    } else {
      ++(kind_ == Record::remark ? remarks_ : lines_above_);
    }
    joined_lines_ += further_lines();
    held_cells_.clear();
    no_numbers_.clear();
    cells_in_record_ = 0;
    is_filled_ = false;
    is_too_wide_ = false;
  }

  void end_row() {
    if (is_too_wide_ || (is_filled_ && cells_in_record_ < row_.size())) {
      table_.bad_lines_.push_back(
          {line(), fmt::format("this line has {}, but the table has {}",
                               counted(cells_in_record_, "cell"), counted(row_.size(), "column"))});
    } else if (is_filled_ && further_lines() > 0 &&
               layout_.hides_rows(joined_cell_,
                                  std::ranges::count(row_, CellKind::number, cell_kind))) {
      table_.bad_lines_.push_back(
          {line(), fmt::format("a stray quote makes one cell of the rows from here to line {}",
                               line() + further_lines())});
    } else if (is_filled_ || (format_.keeps_empty_rows && cells_in_record_ > 1)) {
      for (std::size_t column = cells_in_record_; column < row_.size(); ++column) {
        read_cell("", column);
      }
      store_row();
    } else if (format_.keeps_empty_rows && row_.size() == 1) {
      blank_lines_.push_back(line());
    } else {
      ++empty_lines_;
    }
  }

  void store_row() {
    if (table_.cells_.size() + row_.size() > most_table_cells) {
      throw table_.file_.error(fmt::format("a table may have {} cells", most_table_cells));
    }
    for (const std::size_t blank : blank_lines_) {
      table_.cells_.push_back(boxed_cell(CellKind::missing));
      table_.lines_.push_back(blank);
      ++table_.columns_[0].missing;
      if (!verbatim_.empty()) {
        table_.columns_[0].row_texts.push_back(text_index("", 0));
      }
    }
    blank_lines_.clear();
    table_.cells_.insert(table_.cells_.end(), row_.begin(), row_.end());
    table_.lines_.push_back(line());
    for (const std::size_t column : no_numbers_) {
      TableColumn& counts = table_.columns_[column];
      ++(cell_kind(row_[column]) == CellKind::text ? counts.words : counts.missing);
    }
    for (const std::size_t column : verbatim_) {
      table_.columns_[column].row_texts.push_back(row_texts_[column]);
    }
  }

  /// `None` was read as a word, and stays one among words. Elsewhere it marks a missing cell.
  void settle_none(std::size_t column) {
    if (format_.missing_marks || is_verbatim_[column] != 0 || !codes_[column].contains("None")) {
      return;
    }
    const std::uint32_t none = text_index("None", column);
    std::vector<double*> cells;
    for (std::size_t at = column; at < table_.cells_.size(); at += row_.size()) {
      if (double& cell = table_.cells_[at];
          cell_kind(cell) == CellKind::text && cell_index(cell) == none) {
        cells.push_back(&cell);
      }
    }
    if (TableColumn& about = table_.columns_[column]; about.words - cells.size() <= about.numbers) {
      about.words -= cells.size();
      about.missing += cells.size();
      std::ranges::for_each(cells, [](double* cell) { *cell = boxed_cell(CellKind::missing); });
    }
  }

  DataTable& table_;
  const TableLayout& layout_;
  const TableFormat& format_;
  std::vector<ColumnNumbers> numbers_;
  std::vector<TextCodes> codes_;
  std::vector<std::uint8_t> is_verbatim_;
  /// Whether a column has had a plain number, and nothing else need be done for the next.
  std::vector<std::uint8_t> is_quick_;
  ColumnList verbatim_;

  Record kind_ = Record::row;
  std::vector<double> row_;
  std::vector<std::uint32_t> row_texts_;
  /// The columns where the row has a word or a missing cell.
  ColumnList no_numbers_;
  /// The cells of a record that is not known to be a row.
  std::vector<std::string> held_cells_;
  /// The last cell of several lines.
  std::string joined_cell_;
  std::size_t cells_in_record_ = 0;
  bool is_filled_ = false;
  bool is_too_wide_ = false;

  /// The lines that are no rows. `blank_lines_` become rows if another row follows.
  std::size_t lines_above_ = 0;
  std::size_t remarks_ = 0;
  std::size_t empty_lines_ = 0;
  std::size_t joined_lines_ = 0;
  std::vector<std::size_t> blank_lines_;
};

namespace {

bool ends_with_totals(const DataTable& table) {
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
        return true;
      }
    }
  }
  return false;
}

}  // namespace

DataTable::DataTable(UserFile file, const TableFormat& format) : file_(std::move(file)) {
  const SharedBytes held = held_table(file_.path);
  if (const SharedBytes bytes = held ? held : map_binary_table(file_.path)) {
    const BinaryTable table(*bytes, file_);
    if (table.rows * table.columns.size() > most_table_cells) {
      throw file_.error(fmt::format("a table may have {} cells", most_table_cells));
    }
    Words names(table.columns.size());
    std::ranges::transform(table.columns, names.begin(), &BinaryColumn::name);
    name_columns(table.columns.size(),
                 std::ranges::all_of(names, &std::string::empty) ? Words{} : names);
    read_binary(table, format);
  } else {
    read_text(format);
  }
  if (!format.keeps_bad_lines || rows() == 0) {
    Problems problems;
    report(problems);
    problems.refuse();
  }
  if (rows() == 0) {
    throw file_.error("there is no row of data");
  }
}

void DataTable::name_columns(std::size_t width, const Words& names) {
  has_header_ = !names.empty();
  std::unordered_map<std::string_view, std::size_t> uses;
  for (const std::string& name : names) {
    ++uses[name];
  }
  columns_.resize(width);
  for (std::size_t index = 0; index < width; ++index) {
    TableColumn& column = columns_[index];
    column.name = fmt::format("column{}", index + 1);
    column.is_named = has_header_ && !names[index].empty();
    if (column.is_named) {
      const std::string& name = names[index];
      column.name = uses[name] == 1 ? name : name + '_' + column.name;
    }
    by_folded_name_.emplace(folded(column.name), index);
  }
}

void DataTable::read_text(const TableFormat& format) {
  TextFile source(file_, format.encoding);
  std::string start;
  const std::size_t sample_bytes = read_sample(source, start, format.skip, file_);
  const TableLayout layout = find_layout({start.data(), sample_bytes}, format, file_);
  name_columns(layout.width, layout.names);

  Reader reader(*this, layout, format);
  reader.parse(start);
  // Growing would hold the cells twice, and memory that is reserved but not used costs nothing.
  std::error_code unknown_size;
  const std::uintmax_t bytes = std::filesystem::file_size(file_.path, unknown_size);
  const double expected_cells = unknown_size ? 0 : 1.0 * bytes / start.size() * cells_.size();
  try {
    if (expected_cells > cells_.size()) {
      cells_.reserve(std::min<double>(1.5 * expected_cells, most_table_cells));
    }
    for (std::string_view text = source.next(); !text.empty(); text = source.next()) {
      reader.parse(text);
    }
  } catch (const std::bad_alloc&) {
    const double cells = std::max<double>(expected_cells, cells_.size());
    throw file_.error(fmt::format(
        "there is not enough memory for this table: {:.0f} or more rows of {} take {:.0f} MB",
        cells / columns_.size(), counted(columns_.size(), "column"), cells * sizeof(double) / 1e6));
  }
  reader.complete();
  if (rows() > 0 && ends_with_totals(*this)) {
    bad_lines_.push_back({lines_.back(), "this looks like a row of totals; delete it"});
    keep_rows([&](std::size_t row) { return lines_[row] != bad_lines_.back().line; });
  }
}

}  // namespace trellis
