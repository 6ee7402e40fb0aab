#include <algorithm>
#include <cmath>
#include <unordered_map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <trellis/table.hpp>

#include "text/table_cell.hpp"

namespace trellis {
namespace {

std::string list_columns(const std::vector<TableColumn>& columns) {
  constexpr std::size_t most_listed = 20;
  std::string list;
  for (std::size_t index = 0; index < std::min(columns.size(), most_listed); ++index) {
    list += (index == 0 ? "" : ", ") + shown(columns[index].name);
  }
  return columns.size() > most_listed ? list + " ..." : list;
}

/// `digits` as the number of one of `count` columns, from 0.
std::optional<std::size_t> column_by_number(std::string_view digits, std::size_t count) {
  const std::optional<double> number = parse_number(digits);
  if (number && *number >= 1 && *number <= count && *number == std::floor(*number)) {
    return static_cast<std::size_t>(*number) - 1;
  }
  return std::nullopt;
}

/// Names the other lines that have the same fault as the first.
std::string likewise(std::span<const std::size_t> lines, std::string_view word) {
  constexpr std::size_t most_listed = 10;
  const auto others = lines.subspan(1);
  if (others.size() > most_listed) {
    return fmt::format(" (likewise {}s {} and {} more)", word,
                       fmt::join(others.first(most_listed), ", "), others.size() - most_listed);
  }
  return others.empty() ? ""
                        : fmt::format(" (likewise {}{} {})", word, others.size() > 1 ? "s" : "",
                                      fmt::join(others, ", "));
}

}  // namespace

void Problems::check(const std::function<void()>& step) {
  try {
    step();
  } catch (const InputError& error) {
    add(error);
  }
}

void Problems::refuse() const {
  constexpr std::size_t most_listed = 100;
  if (errors_.empty()) {
    return;
  }
  if (errors_.size() == 1) {
    throw InputError(errors_[0]);
  }
  std::string list = counted(errors_.size(), "problem");
  list += errors_.size() > most_listed ? fmt::format(", the first {} being:", most_listed) : ":";
  for (std::size_t index = 0; index < std::min(errors_.size(), most_listed); ++index) {
    list += fmt::format("\n  {}", errors_[index].what());
  }
  throw InputError(errors_[0].key(), list);
}

void DataTable::report(Problems& problems) const {
  std::unordered_map<std::string_view, std::vector<std::size_t>> lines;
  for (const BadLine& bad : bad_lines_) {
    lines[bad.fault].push_back(bad.line);
  }
  for (const BadLine& bad : bad_lines_) {
    if (const auto& alike = lines[bad.fault]; alike[0] == bad.line) {
      problems.add(file_.error(bad.line, bad.fault + likewise(alike, line_word_)));
    }
  }
}

ColumnList DataTable::data_columns() const {
  ColumnList list;
  for (std::size_t index = 0; index < columns_.size(); ++index) {
    const TableColumn& column = columns_[index];
    const bool labels_rows =
        index == 0 && has_header_ && (!column.is_named || column.name == "Unnamed: 0");
    if (!labels_rows && (column.is_named || column.numbers + column.words > 0)) {
      list.push_back(index);
    }
  }
  return list;
}

std::optional<std::size_t> DataTable::find(std::string_view name) const {
  const auto [first, last] = by_folded_name_.equal_range(folded(name));
  for (auto each = first; each != last; ++each) {
    if (columns_[each->second].name == name || (each == first && std::next(each) == last)) {
      return each->second;
    }
  }
  return std::nullopt;
}

std::optional<std::size_t> DataTable::find_any(
    std::initializer_list<std::string_view> names) const {
  for (const std::string_view name : names) {
    if (const auto found = find(name)) {
      return found;
    }
  }
  return std::nullopt;
}

ColumnList DataTable::select(const Settings& settings, std::string_view name) const {
  const std::vector<std::string> items = settings.items(name);
  // A name with spaces needs no quotes where it stands alone.
  if (const auto whole =
          items.size() > 1 && has_header_ ? find(settings.text(name)) : std::nullopt) {
    return {*whole};
  }
  ColumnList list;
  std::vector<bool> is_listed(columns_.size());
  for (const std::string& item : items) {
    const auto numbered = column_by_number(item, columns_.size());
    const auto named = numbered && !has_header_ ? std::nullopt : find(item);
    if (named && numbered && named != numbered) {
      throw settings.error(name, fmt::format("{} is the name of column {} and the number of "
                                             "another; rename the columns of {}",
                                             shown(item), *named + 1, file_.path));
    }
    if (!named && !numbered) {
      std::vector<std::string> names(columns_.size());
      std::ranges::transform(columns_, names.begin(), &TableColumn::name);
      throw settings.error(
          name,
          fmt::format("{} has no column {}; {}", file_.path, shown(item),
                      has_header_ ? fmt::format("its {} {} {}{}", counted(names.size(), "column"),
                                                names.size() == 1 ? "is" : "are",
                                                list_columns(columns_), did_you_mean(item, names))
                                  : fmt::format("it has no header, so give a number from 1 to {}",
                                                names.size())));
    }
    list.push_back(named ? *named : *numbered);
    if (is_listed[list.back()]) {
      throw settings.error(name, fmt::format("column {} is listed twice", shown(item)));
    }
    is_listed[list.back()] = true;
  }
  return list;
}

bool DataTable::is_missing(std::size_t row, std::size_t column) const {
  return cell_kind(number(row, column)) == CellKind::missing;
}

std::string DataTable::text(std::size_t row, std::size_t column) const {
  const double cell = number(row, column);
  if (cell_kind(cell) == CellKind::text) {
    return composed(columns_[column].texts[cell_index(cell)]);
  }
  return is_missing(row, column) ? "" : number_text(cell);
}

std::string DataTable::written(std::size_t row, std::size_t column) const {
  const TableColumn& about = columns_[column];
  return about.row_texts.empty() ? text(row, column) : about.texts[about.row_texts[row]];
}

bool DataTable::counts_rows(std::size_t column) const {
  std::size_t row = 0;
  while (row < rows() && number(row, column) == number(0, column) + row) {
    ++row;
  }
  return row == rows();
}

InputError DataTable::error(std::size_t row, std::size_t column, const std::string& message) const {
  const std::string name = columns_[column].is_named ? " " + shown(columns_[column].name) : "";
  return {file_.key, fmt::format("{}, {} {}, column {}{}: {}", file_.name(), line_word_, line(row),
                                 column + 1, name, message)};
}

void DataTable::require_numbers(std::size_t column, std::string_view advice) const {
  std::vector<std::size_t> lines;
  std::size_t first = 0;
  for (std::size_t row = 0; columns_[column].words > 0 && row < rows(); ++row) {
    if (cell_kind(number(row, column)) == CellKind::text) {
      first = lines.empty() ? row : first;
      lines.push_back(line(row));
    }
  }
  if (!lines.empty()) {
    const std::string& doubt = columns_[column].doubt;
    throw error(
        first, column,
        fmt::format("{} is not a number{}{}{}", shown(text(first, column)),
                    likewise(lines, line_word_), advice, doubt.empty() ? "" : "; also, " + doubt));
  }
  if (!columns_[column].doubt.empty()) {
    throw file_.error(
        fmt::format("in column {}, {}", shown(columns_[column].name), columns_[column].doubt));
  }
}

ColumnList DataTable::with_gaps(ColumnList columns) const {
  std::erase_if(columns, [&](std::size_t column) { return columns_[column].missing == 0; });
  return columns;
}

void DataTable::require_complete(const ColumnList& columns, std::string_view advice) const {
  const ColumnList gappy = with_gaps(columns);
  std::size_t count = 0;
  std::pair<std::size_t, std::size_t> first;
  std::map<std::size_t, std::vector<std::size_t>> lines;
  for (std::size_t row = 0; row < rows(); ++row) {
    for (const std::size_t column : gappy) {
      if (is_missing(row, column)) {
        first = count++ == 0 ? std::pair{row, column} : first;
        lines[column].push_back(line(row));
      }
    }
  }
  if (count == 0) {
    return;
  }
  std::string places;
  for (const auto& [column, its_lines] : lines) {
    places += fmt::format("\n    {} has none on {} {}{}", shown(columns_[column].name), line_word_,
                          its_lines[0], likewise(its_lines, line_word_));
  }
  throw error(first.first, first.second,
              count == 1 ? fmt::format("1 cell is missing{}", advice)
                         : fmt::format("the first of {} missing cells{}{}", count, advice,
                                       abridged(places, 5000)));
}

void DataTable::keep_rows(const std::function<bool(std::size_t)>& is_kept) {
  const std::size_t width = columns_.size();
  std::size_t kept = 0;
  for (std::size_t row = 0; row < rows(); ++row) {
    if (!is_kept(row)) {
      continue;
    }
    for (std::size_t column = 0; column < width; ++column) {
      cells_[kept * width + column] = number(row, column);
      if (auto& texts = columns_[column].row_texts; !texts.empty()) {
        texts[kept] = texts[row];
      }
    }
    lines_[kept++] = lines_[row];
  }
  cells_.resize(kept * width);
  lines_.resize(kept);
}

std::size_t DataTable::drop_incomplete(const ColumnList& columns) {
  const ColumnList gappy = with_gaps(columns);
  const std::size_t before = rows();
  keep_rows([&](std::size_t row) {
    return std::ranges::none_of(gappy, [&](std::size_t each) { return is_missing(row, each); });
  });
  return before - rows();
}

std::vector<double> DataTable::category_codes(std::size_t column,
                                              std::span<const std::string> categories) const {
  std::unordered_map<std::string_view, double> by_text;
  // Where no category has a spelling of its own, as 007 has, 2.0 is the category 2.
  bool goes_by_value = true;
  for (const std::string& category : categories) {
    by_text.emplace(category, by_text.size());
    const std::optional<double> value = spelled_number(category, '.');
    goes_by_value &= value ? number_text(*value) == category : !spells_number(category);
  }
  std::vector<double> codes;
  for (const std::string& text : columns_[column].texts) {
    codes.push_back(by_text.contains(composed(text)) ? by_text[composed(text)] : -1);
  }
  const auto& row_texts = columns_[column].row_texts;
  for (std::size_t row = 0; goes_by_value && !row_texts.empty() && row < rows(); ++row) {
    if (double& code = codes[row_texts[row]]; code < 0 && std::abs(number(row, column)) < 0x1p53) {
      const auto found = by_text.find(text(row, column));
      code = found == by_text.end() ? -1 : found->second;
    }
  }
  return codes;
}

double DataTable::category(std::size_t row, std::size_t column,
                           std::span<const double> codes) const {
  const double cell = number(row, column);
  const auto& row_texts = columns_[column].row_texts;
  if (cell_kind(cell) == CellKind::missing) {
    return cell;
  }
  return codes[row_texts.empty() ? cell_index(cell) : row_texts[row]];
}

std::vector<double> DataTable::copy(const ColumnList& columns) const {
  std::vector<double> cells;
  cells.reserve(rows() * columns.size());
  for (std::size_t row = 0; row < rows(); ++row) {
    for (const std::size_t column : columns) {
      cells.push_back(number(row, column));
    }
  }
  return cells;
}

void DataTable::require_complete_numbers(const ColumnList& columns) const {
  Problems problems;
  report(problems);
  for (const std::size_t column : columns) {
    problems.check([&] { require_numbers(column); });
  }
  problems.check([&] { require_complete(columns); });
  problems.refuse();
}

std::vector<double> DataTable::complete_numbers(const ColumnList& columns) const {
  require_complete_numbers(columns);
  return copy(columns);
}

}  // namespace trellis
