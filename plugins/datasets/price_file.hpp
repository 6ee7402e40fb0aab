#pragma once

#include "date_order.hpp"

namespace trellis {

struct TradingDay {
  double high = 0;
  double low = 0;
  double close = 0;
  double open = 0;

  bool operator==(const TradingDay&) const = default;
};

struct PriceSeries {
  /// Oldest first.
  std::vector<TradingDay> days;
  std::vector<std::string> notes;
  /// For each of `days`: its `day_of`, and its row in the table.
  std::vector<double> dates;
  std::vector<std::size_t> rows;
};

/// The column that the key `name` gives, or else the first that has one of its `usual` names.
inline std::size_t price_column(const DataTable& table, const Settings& settings, const char* name,
                                std::initializer_list<std::string_view> usual,
                                std::optional<std::size_t> otherwise = {}) {
  const ColumnList given = table.select(settings, name);
  const auto found = table.find_any(usual);
  if (given.size() > 1 || (given.empty() && !found && !otherwise)) {
    throw settings.error(name, fmt::format("{0}: set `{1}` to the name or number of the one column "
                                           "that holds the day's {1}",
                                           table.file().path, name));
  }
  return !given.empty() ? given[0] : found ? *found : *otherwise;
}

inline std::size_t date_column(const DataTable& table, const Settings& settings) {
  return price_column(table, settings, "date",
                      {"date", "trade date", "datetime", "timestamp", "日期", "交易日期"}, 0);
}

inline PriceSeries read_prices(DataTable& table, const Settings& settings) {
  const std::size_t date = date_column(table, settings);
  const ColumnList columns{
      price_column(table, settings, "high", {"high", "high price", "最高价", "最高"}),
      price_column(table, settings, "low", {"low", "low price", "最低价", "最低"}),
      price_column(table, settings, "close",
                   {"close", "close price", "close/last", "last", "price", "收盘价", "收盘"}),
      price_column(table, settings, "open", {"open", "open price", "开盘价", "开盘"})};
  Problems problems;
  table.report(problems);
  for (const std::size_t column : columns) {
    problems.check([&] { table.require_numbers(column); });
  }
  const std::size_t all_rows = table.rows();
  if (settings.is("missing", "drop")) {
    table.drop_incomplete(columns);
  }

  std::vector<std::size_t> rows;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const auto is_blank = [&](auto each) {
      return table.is_missing(row, each) || table.number(row, each) == 0;
    };
    // Words are reported above.
    const auto odd = std::ranges::find_if(columns, [&](auto each) {
      return table.is_missing(row, each) || table.number(row, each) <= 0;
    });
    if (odd == columns.end()) {
      rows.push_back(row);
    } else if (!std::ranges::all_of(columns, is_blank)) {
      problems.add(
          table.error(row, *odd,
                      table.is_missing(row, *odd)
                          ? "this price is missing on a day that has others; set `missing = "
                            "drop` to leave such days out"
                          : "a price must be above 0"));
    }
  }
  std::vector<double> dates;
  if (rows.empty()) {
    problems.add(table.file().error("no row has prices"));
  } else {
    problems.check([&] { dates = sort_by_date(table, date, rows); });
  }
  problems.refuse();

  PriceSeries series{.notes = table.notes()};
  std::size_t upside_down = 0;
  for (std::size_t place = 0; place < rows.size(); ++place) {
    const std::size_t row = rows[place];
    const auto price = [&](std::size_t index) { return table.number(row, columns[index]); };
    const TradingDay day{price(0), price(1), price(2), price(3)};
    upside_down += day.high < day.low ? 1 : 0;
    // Some sources fill a holiday with the last close.
    const double last = series.days.empty() ? 0 : series.days.back().close;
    if (day != TradingDay{last, last, last, last}) {
      series.days.push_back(day);
      series.dates.push_back(dates[place]);
      series.rows.push_back(row);
    }
  }
  if (2 * upside_down > rows.size()) {
    throw settings.error("high", "on most days the high is below the low; check the columns");
  }
  series.notes.push_back(fmt::format("{} trading days from {} to {}", series.days.size(),
                                     table.text(rows.front(), date),
                                     table.text(rows.back(), date)));
  if (series.days.size() < all_rows) {
    series.notes.push_back(
        fmt::format("{} without trading left out", all_rows - series.days.size()));
  }
  return series;
}

}  // namespace trellis
