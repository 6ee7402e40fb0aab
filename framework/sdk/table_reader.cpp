// Reads a table in one pass and in pieces, so that only its cells are ever held.
#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <unordered_map>

#include <fmt/format.h>

#include <trellis/table.hpp>

#include "sdk/table_cell.hpp"
#include "sdk/table_layout.hpp"
#include "sdk/table_sample.hpp"

namespace trellis {
namespace {

constexpr std::size_t most_table_cells = 1'000'000'000;

/// A cell that shows something, and where it is.
struct Witness {
  std::size_t line = 0;
  std::string text;

  explicit operator bool() const { return line > 0; }
};

struct TextHash : std::hash<std::string_view> {
  using is_transparent = void;
};
using TextCodes = std::unordered_map<std::string, std::uint32_t, TextHash, std::equal_to<>>;

/// What is learnt of a column on the way.
struct ColumnState {
  /// For the point and the comma, the first number that makes sense with it alone.
  std::array<Witness, 2> proves;
  /// The first number such as 1,234, which makes sense with either; one with a comma if any.
  Witness undecided;
  TextCodes codes;
};

/// The quick road for nearly every cell: digits, with the decimal sign that the column has proved.
std::optional<double> plain_number(std::string_view text, const ColumnState& state) {
  std::array<char, 32> respelled;
  if (state.proves[1] && !state.proves[0] && text.size() <= respelled.size()) {
    std::ranges::transform(text, respelled.begin(), [](char letter) {
      return letter == ',' ? '.' : letter == '.' ? ',' : letter;
    });
    text = {respelled.data(), text.size()};
  }
  double value = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  const bool is_plain =
      error == std::errc{} && end == text.end() && std::isfinite(value) &&
      (state.proves[0] || text.data() == respelled.data() || std::ranges::count(text, '.') == 0);
  return is_plain ? std::optional(value) : std::nullopt;
}

}  // namespace

class Table::Reader final : public RecordParser {
 public:
  Reader(Table& table, const TableLayout& layout, const TableFormat& format)
      : RecordParser(layout.delimiter),
        table_(table),
        layout_(layout),
        decimal_(format.decimal),
        states_(layout.width),
        row_(layout.width) {}

  void complete() {
    if (!finish()) {
      throw table_.file_.error(line(), "a quote is opened and never closed");
    }
    for (std::size_t column = 0; column < states_.size(); ++column) {
      settle_decimal_sign(column);
      TableColumn& counts = table_.columns_[column];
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
    const ColumnState& state = states_[column];
    if (const auto value = plain_number(text, state)) {
      ++table_.columns_[column].numbers;
      is_filled_ = true;
      row_[column] = *value == 0 ? 0 : *value;
    } else if (const auto known = state.codes.find(text); known != state.codes.end()) {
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
    ColumnState& state = states_[index];
    const auto point = decimal_ == ',' ? std::nullopt : spelled_number(text, '.');
    const auto comma = decimal_ == '.' ? std::nullopt : spelled_number(text, ',');
    if (!point && !comma) {
      ++column.words;
      const auto [found, is_new] = state.codes.try_emplace(composed(text), column.texts.size());
      if (is_new) {
        column.texts.push_back(found->first);
      }
      return boxed_cell(CellKind::text, found->second);
    }
    ++column.numbers;
    if (point == comma) {
      return *point;
    }
    if (!point || !comma) {
      if (Witness& proof = state.proves[point ? 0 : 1]; !proof) {
        proof = {line(), std::string(text)};
      }
      return point ? *point : *comma;
    }
    if (state.proves[0] || state.proves[1]) {
      return state.proves[0] ? *point : *comma;
    }
    if (!state.undecided || (has_comma(text) && !has_comma(state.undecided.text))) {
      state.undecided = {line(), std::string(text)};
    }
    const auto [found, is_new] = reading_codes_.try_emplace(std::string(text), readings_.size());
    if (is_new) {
      readings_.push_back({*point, *comma});
    }
    return boxed_cell(CellKind::undecided, found->second);
  }

  static bool has_comma(std::string_view text) { return text.find(',') != std::string_view::npos; }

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

  /// The index of the decimal sign of a column that has no proof of its own.
  [[nodiscard]] std::optional<std::size_t> sign_of_table(const Witness& undecided) {
    if (!proven_) {
      proven_.emplace();
      for (std::size_t column = 0; column < states_.size(); ++column) {
        for (std::size_t sign = 0; sign < 2 && table_.columns_[column].words == 0; ++sign) {
          (*proven_)[sign] |= static_cast<bool>(states_[column].proves[sign]);
        }
      }
    }
    const auto [point, comma] = *proven_;
    if (point != comma) {
      return point ? 0 : 1;
    }
    // Spreadsheets that write 1.234 for a whole number part cells by semicolons or tabs.
    const char delimiter = layout_.delimiter.character;
    if (!comma && !has_comma(undecided.text) && delimiter != ';' && delimiter != '\t') {
      return 0;
    }
    return std::nullopt;
  }

  void settle_decimal_sign(std::size_t column) {
    const auto& [proves, undecided, codes] = states_[column];
    std::string& doubt = table_.columns_[column].doubt;
    if (proves[0] && proves[1]) {
      doubt =
          fmt::format("{} on line {} has a decimal point, but {} on line {} a decimal comma",
                      shown(proves[0].text), proves[0].line, shown(proves[1].text), proves[1].line);
    }
    if (!undecided) {
      return;
    }
    const auto sign = proves[0] ? 0 : proves[1] ? 1 : sign_of_table(undecided);
    if (!sign) {
      doubt = fmt::format(
          "{} on line {} could have a decimal sign or a thousands separator; set `decimal = point` "
          "or `decimal = comma`",
          shown(undecided.text), undecided.line);
    }
    for (std::size_t at = column; at < table_.cells_.size(); at += row_.size()) {
      if (double& cell = table_.cells_[at]; cell_kind(cell) == CellKind::undecided) {
        cell = readings_[cell_index(cell)][sign.value_or(0)];
      }
    }
  }

  Table& table_;
  const TableLayout& layout_;
  std::optional<char> decimal_;
  std::vector<ColumnState> states_;
  /// Each undecided number under either decimal sign.
  std::vector<std::array<double, 2>> readings_;
  TextCodes reading_codes_;
  std::optional<std::array<bool, 2>> proven_;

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
