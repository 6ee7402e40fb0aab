#include <algorithm>
#include <cmath>
#include <unordered_map>
#include <unordered_set>

#include <fmt/format.h>

#include <trellis/table.hpp>

#include "sdk/table_cell.hpp"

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

}  // namespace

ColumnList Table::data_columns() const {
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

std::optional<std::size_t> Table::find(std::string_view name) const {
  const auto [first, last] = by_folded_name_.equal_range(folded(name));
  for (auto each = first; each != last; ++each) {
    if (columns_[each->second].name == name || (each == first && std::next(each) == last)) {
      return each->second;
    }
  }
  return std::nullopt;
}

std::optional<std::size_t> Table::find_any(std::initializer_list<std::string_view> names) const {
  for (const std::string_view name : names) {
    if (const auto found = find(name)) {
      return found;
    }
  }
  return std::nullopt;
}

ColumnList Table::select(const Settings& settings, std::string_view name) const {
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
                      has_header_ ? fmt::format("its {} columns are {}{}", names.size(),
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

bool Table::is_missing(std::size_t row, std::size_t column) const {
  return cell_kind(number(row, column)) == CellKind::missing;
}

std::string Table::text(std::size_t row, std::size_t column) const {
  const double cell = number(row, column);
  if (cell_kind(cell) == CellKind::text) {
    return columns_[column].texts[cell_index(cell)];
  }
  return is_missing(row, column) ? "" : number_text(cell);
}

std::vector<std::string> Table::distinct(std::size_t column) const {
  std::unordered_set<std::uint64_t> seen;
  std::vector<std::string> values;
  for (std::size_t row = 0; row < rows(); ++row) {
    if (!is_missing(row, column) &&
        seen.insert(std::bit_cast<std::uint64_t>(number(row, column))).second) {
      values.push_back(text(row, column));
    }
  }
  return values;
}

bool Table::counts_rows(std::size_t column) const {
  std::size_t row = 0;
  while (row < rows() && number(row, column) == number(0, column) + row) {
    ++row;
  }
  return row == rows();
}

InputError Table::error(std::size_t row, std::size_t column, const std::string& message) const {
  const std::string name = columns_[column].is_named ? " " + shown(columns_[column].name) : "";
  return {file_.key, fmt::format("{}, line {}, column {}{}: {}", file_.name(), line(row),
                                 column + 1, name, message)};
}

void Table::require_numbers(std::size_t column, std::string_view advice) const {
  for (std::size_t row = 0; columns_[column].words > 0 && row < rows(); ++row) {
    if (cell_kind(number(row, column)) == CellKind::text) {
      throw error(row, column,
                  fmt::format("{} is not a number{}", shown(text(row, column)), advice));
    }
  }
  if (!columns_[column].doubt.empty()) {
    throw file_.error(
        fmt::format("in column {}, {}", shown(columns_[column].name), columns_[column].doubt));
  }
}

ColumnList Table::with_gaps(ColumnList columns) const {
  std::erase_if(columns, [&](std::size_t column) { return columns_[column].missing == 0; });
  return columns;
}

void Table::require_complete(const ColumnList& columns, std::string_view advice) const {
  const ColumnList gappy = with_gaps(columns);
  std::size_t count = 0;
  std::pair<std::size_t, std::size_t> first;
  for (std::size_t row = 0; row < rows(); ++row) {
    for (const std::size_t column : gappy) {
      if (is_missing(row, column) && count++ == 0) {
        first = {row, column};
      }
    }
  }
  if (count > 0) {
    throw error(first.first, first.second,
                count == 1 ? fmt::format("1 cell is missing{}", advice)
                           : fmt::format("the first of {} missing cells{}", count, advice));
  }
}

std::size_t Table::drop_incomplete(const ColumnList& columns) {
  const ColumnList gappy = with_gaps(columns);
  const std::size_t before = rows();
  const std::size_t width = columns_.size();
  std::size_t kept = 0;
  for (std::size_t row = 0; row < before; ++row) {
    if (std::ranges::none_of(gappy, [&](std::size_t each) { return is_missing(row, each); })) {
      if (kept < row) {
        std::copy_n(&cells_[row * width], width, &cells_[kept * width]);
      }
      lines_[kept++] = lines_[row];
    }
  }
  cells_.resize(kept * width);
  lines_.resize(kept);
  return before - kept;
}

void Table::encode(std::size_t column, std::span<const std::string> categories) {
  std::unordered_map<std::string_view, double> by_text;
  for (const std::string& category : categories) {
    by_text.emplace(category, by_text.size());
  }
  std::unordered_map<std::uint64_t, double> by_cell;
  for (std::size_t row = 0; row < rows(); ++row) {
    if (is_missing(row, column)) {
      continue;
    }
    double& cell = cells_[row * columns_.size() + column];
    const auto [code, is_new] = by_cell.try_emplace(std::bit_cast<std::uint64_t>(cell));
    if (is_new) {
      const std::string value = text(row, column);
      if (!by_text.contains(value)) {
        throw error(row, column,
                    fmt::format("{} is not one of the {} categories seen in training{}",
                                shown(value), categories.size(), did_you_mean(value, categories)));
      }
      code->second = by_text[value];
    }
    cell = code->second;
  }
}

std::vector<double> Table::copy(const ColumnList& columns) const {
  std::vector<double> cells;
  cells.reserve(rows() * columns.size());
  for (std::size_t row = 0; row < rows(); ++row) {
    for (const std::size_t column : columns) {
      cells.push_back(number(row, column));
    }
  }
  return cells;
}

std::vector<double> Table::release(const ColumnList& columns) {
  std::vector<double> picked(columns.size());
  for (std::size_t row = 0; row < rows(); ++row) {
    std::ranges::transform(columns, picked.begin(), [&](auto each) { return number(row, each); });
    std::ranges::copy(picked, cells_.data() + row * picked.size());
  }
  cells_.resize(rows() * columns.size());
  if (2 * columns.size() < columns_.size()) {
    cells_.shrink_to_fit();
  }
  lines_.clear();
  return std::move(cells_);
}

std::vector<double> Table::complete_numbers(const ColumnList& columns) const {
  for (const std::size_t column : columns) {
    require_numbers(column);
  }
  require_complete(columns);
  return copy(columns);
}

}  // namespace trellis
