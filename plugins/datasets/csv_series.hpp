// A table whose rows are in time order. Its dates are no features, but they tell which way it runs.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>

#include <trellis/new_rows.hpp>

#include "date_order.hpp"

namespace trellis {

inline bool is_series(const Settings& settings) {
  return settings.has("history") || settings.is("split", "time");
}

struct TimeColumn {
  std::size_t column = 0;
  bool rises = false;
  bool falls = false;
  /// If it does neither, the first row that is earlier than the one before it.
  std::size_t stray_row = 0;

  /// `days` has one for each row, NaN where the cell is missing.
  void take_reading(std::span<const double> days) {
    bool has_risen = false;
    std::optional<std::size_t> first_fall;
    double last = std::nan("");
    for (std::size_t row = 0; row < days.size(); ++row) {
      has_risen |= days[row] > last;
      first_fall = !first_fall && days[row] < last ? row : first_fall;
      last = std::isnan(days[row]) ? last : days[row];
    }
    rises |= !first_fall;
    falls |= first_fall && !has_risen;
    stray_row = std::max(stray_row, first_fall.value_or(0));
  }
};

/// The fraction of a day at the first `HH:MM` or `HH:MM:SS` in `text`; 0 without one.
inline double time_of_day(const std::string& text) {
  const std::size_t colon = text.find(':');
  if (colon == std::string::npos) {
    return 0;
  }
  const std::size_t start = text.find_last_not_of("0123456789:", colon) + 1;
  std::vector<int> parts = DateParts(std::string_view(text).substr(start)).values;
  parts.resize(3);
  const std::string suffix = lower_case(text.substr(colon));
  if (suffix.ends_with("am") || suffix.ends_with("pm")) {
    parts[0] = parts[0] % 12 + (suffix.ends_with("pm") ? 12 : 0);
  }
  return (parts[0] * 3600.0 + parts[1] * 60.0 + parts[2]) / 86'400;
}

/// A column of dates or of months, such as 1949-01, if every cell can be read in one way.
inline std::optional<TimeColumn> read_dates(const DataTable& table, std::size_t column) {
  std::vector<std::array<std::size_t, 3>> orders{{0, 1, 2}, {2, 1, 0}, {2, 0, 1}, {1, 0, 2}};
  std::vector<std::vector<double>> readings(orders.size());
  for (std::size_t row = 0; row < table.rows() && !orders.empty(); ++row) {
    const std::string text = table.text(row, column);
    DateParts parts(text);
    const bool is_month = parts.values.size() == 2 && std::ranges::max(parts.values) >= 1000;
    parts.values.resize(is_month ? 3 : parts.values.size(), 1);
    for (std::size_t way = orders.size(); way-- > 0;) {
      const bool is_possible = is_month || orders[way][0] != 1;
      const double day = is_possible ? parts.read_as(orders[way]) : std::nan("");
      readings[way].push_back(day);
      if (std::isnan(day) && !text.empty()) {
        orders.erase(orders.begin() + way);
        readings.erase(readings.begin() + way);
      }
    }
  }
  TimeColumn found{column};
  for (std::vector<double>& days : readings) {
    // Clocks go back in the autumn, so the time of day decides only within a single day.
    const bool is_one_day = days.front() == days.back();
    for (std::size_t row = 0; is_one_day && row < days.size(); ++row) {
      days[row] += time_of_day(table.text(row, column));
    }
    found.take_reading(days);
  }
  return readings.empty() ? std::nullopt : std::optional(found);
}

/// Dates, and numbers that run one way under a name such as `time` or `year`.
inline std::vector<TimeColumn> time_columns(const DataTable& table) {
  static const Words names{"date", "time", "datetime", "timestamp", "year", "month",
                           "week", "day",  "t",        "step",      "日期", "时间"};
  std::vector<TimeColumn> found;
  for (std::size_t column = 0; column < table.columns().size(); ++column) {
    const TableColumn& about = table.columns()[column];
    if (about.numbers == 0 && about.words > 0) {
      if (const auto dates = read_dates(table, column)) {
        found.push_back(*dates);
      }
    } else if (about.words == 0 && std::ranges::count(names, folded(about.name)) > 0) {
      TimeColumn numbers{column};
      numbers.take_reading(table.copy({column}));
      if (numbers.stray_row > 0
              ? numbers.falls
              : table.number(0, column) < table.number(table.rows() - 1, column)) {
        found.push_back(numbers);
      }
    }
  }
  return found;
}

/// Whether the newest row comes first. Refuses dates in no order, unless they are `ignored`.
inline bool runs_backwards(const DataTable& table, std::span<const TimeColumn> times,
                           const ColumnList& ignored = {}) {
  const auto ordered =
      std::ranges::find_if(times, [](const TimeColumn& time) { return time.rises || time.falls; });
  if (ordered != times.end()) {
    return !ordered->rises;
  }
  for (const TimeColumn& time : times) {
    if (std::ranges::count(ignored, time.column) == 0) {
      throw table.error(time.stray_row, time.column,
                        "this date is earlier than the one above it, but the rows must be in time "
                        "order; sort them, or list the column under `ignore`");
    }
  }
  return false;
}

/// For a forecast: the rows oldest first, with their dates among the kept columns.
inline NewRows read_series_rows(const Settings& settings, const Schema& schema, NewFile file) {
  TableFormat format = TableFormat::for_new_file(settings);
  format.keeps_empty_rows = true;
  const DataTable table({file.path}, format);
  std::vector<TimeColumn> times = time_columns(table);
  std::erase_if(times, [&](const TimeColumn& time) {
    return std::ranges::count(schema.targets, table.columns()[time.column].name, &Column::name) > 0;
  });
  ColumnList ignored;
  for (const std::string& name : settings.items("ignore")) {
    ignored.push_back(table.find(name).value_or(table.columns().size()));
  }
  const bool is_reversed = runs_backwards(table, times, ignored);
  if (!times.empty() && file.kept.empty()) {
    file.kept = {std::to_string(times[0].column + 1)};
  }
  NewRows read = read_table_rows(settings, schema, file);
  if (!is_reversed) {
    return read;
  }
  const std::size_t rows = read.lines.size();
  for (std::size_t row = 0; row < rows / 2; ++row) {
    std::ranges::swap_ranges(
        std::span(read.inputs).subspan(row * schema.inputs, schema.inputs),
        std::span(read.inputs).subspan((rows - 1 - row) * schema.inputs, schema.inputs));
  }
  std::ranges::reverse(read.lines);
  for (TextColumn& column : read.kept) {
    std::ranges::reverse(column.cells);
  }
  for (auto& [row, reason] : std::exchange(read.unanswered, {})) {
    read.unanswered.emplace(rows - 1 - row, std::move(reason));
  }
  read.notes.emplace_back("its newest row comes first, and the answers are oldest first");
  return read;
}

}  // namespace trellis
