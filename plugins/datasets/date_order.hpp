// Puts the rows of a table in the order of their dates. 01/02/2024 needs no key:
// of the readings that suit every row, the one that runs steadily is taken.
#pragma once

#include <algorithm>
#include <array>
#include <cctype>
#include <chrono>
#include <cmath>
#include <functional>
#include <numeric>

#include <fmt/format.h>

#include <trellis/table.hpp>

namespace trellis {

/// Days since 1970, or NaN if these are no month and day. A year may have two digits.
inline double day_of(int year, int month, int day) {
  if (year < 0 || month < 1 || month > 12 || day < 1 || day > 31) {
    return std::nan("");
  }
  year += year < 69 ? 2000 : year < 100 ? 1900 : 0;
  const std::chrono::sys_days date = std::chrono::year(year) / month / day;
  return static_cast<double>(date.time_since_epoch().count());
}

/// The same for a spreadsheet's day number, 240131, 20240131, or Unix time in seconds or less.
inline double day_of(double number) {
  constexpr double spreadsheet_1970 = 25'569;
  constexpr double seconds_a_day = 86'400;
  if (number < 1e5) {
    return number - spreadsheet_1970;
  }
  if (number < 1e8) {
    const auto digits = static_cast<int>(number);
    return day_of(digits / 10'000, digits / 100 % 100, digits % 100);
  }
  while (number >= 1e11 && std::isfinite(number)) {
    number /= 1000;
  }
  return number / seconds_a_day;
}

/// Ascending numbers that follow no such calendar, as months like 202401, stay as they are.
inline std::vector<double> days_of_numbers(const std::vector<double>& numbers) {
  std::vector<double> days;
  for (const double number : numbers) {
    const double day = day_of(number);
    if (std::isnan(day) || (!days.empty() && day <= days.back())) {
      return numbers;
    }
    days.push_back(day);
  }
  return days;
}

/// The first three numbers or month names of a date; a time of day after them is ignored.
struct DateParts {
  std::vector<int> values;
  std::optional<std::size_t> named_month;

  explicit DateParts(std::string_view text) {
    constexpr std::array<std::string_view, 12> months{"jan", "feb", "mar", "apr", "may", "jun",
                                                      "jul", "aug", "sep", "oct", "nov", "dec"};
    const auto is_digit = [](unsigned char letter) { return std::isdigit(letter) != 0; };
    const auto is_letter = [](unsigned char letter) { return std::isalpha(letter) != 0; };
    while (!text.empty() && values.size() < 3) {
      const std::size_t digits = std::ranges::find_if_not(text, is_digit) - text.begin();
      const std::size_t letters = std::ranges::find_if_not(text, is_letter) - text.begin();
      if (digits > 0) {
        values.push_back(digits > 4 ? -1 : std::stoi(std::string(text.substr(0, digits))));
      } else if (letters >= 3) {
        const auto month = std::ranges::find(months, folded(text.substr(0, 3)));
        if (month != months.end()) {
          named_month = values.size();
          values.push_back(month - months.begin() + 1);
        }
      }
      text.remove_prefix(std::max({digits, letters, std::size_t{1}}));
    }
  }

  /// The `day_of` if the parts at these places are a year, a month and a day; else NaN.
  [[nodiscard]] double read_as(std::array<std::size_t, 3> places) const {
    if (values.size() < 3 || named_month.value_or(places[1]) != places[1]) {
      return std::nan("");
    }
    return day_of(values[places[0]], values[places[1]], values[places[2]]);
  }
};

/// For each way to read the dates that suits all `rows`, a number a row that grows with time.
inline std::vector<std::vector<double>> date_readings(const DataTable& table, std::size_t column,
                                                      const std::vector<std::size_t>& rows) {
  // Year, month and day in the three usual orders; then 20240131, a spreadsheet's day or Unix time.
  constexpr std::array<std::array<std::size_t, 3>, 3> orders{{{0, 1, 2}, {2, 1, 0}, {2, 0, 1}}};
  constexpr double least_day_number = 10'000;
  std::vector<std::vector<double>> readings(orders.size() + 1);
  std::vector<bool> suits(readings.size(), true);
  for (const std::size_t row : rows) {
    const std::string text = table.text(row, column);
    const DateParts parts(text);
    const double number = table.number(row, column);
    for (std::size_t way = 0; way < readings.size(); ++way) {
      readings[way].push_back(way < orders.size()          ? parts.read_as(orders[way])
                              : number >= least_day_number ? std::floor(number)
                                                           : std::nan(""));
      suits[way] = suits[way] && !std::isnan(readings[way].back());
    }
    if (std::ranges::count(suits, true) == 0) {
      throw table.error(row, column,
                        fmt::format("{} is not a date{}", shown(text),
                                    row == rows[0] ? "; name the column of dates with `date`"
                                                   : " like those above it"));
    }
  }
  std::erase_if(readings, [](const auto& days) {
    return std::ranges::any_of(days, [](double day) { return std::isnan(day); });
  });
  return readings;
}

/// Sorts `rows`, oldest first, and returns their days.
inline std::vector<double> sort_by_date(const DataTable& table, std::size_t column,
                                        std::vector<std::size_t>& rows) {
  auto readings = date_readings(table, column, rows);
  const auto rises = [](const auto& days) { return std::ranges::is_sorted(days); };
  const auto falls = [](const auto& days) { return std::ranges::is_sorted(days, std::greater{}); };
  const bool can_rise = std::ranges::any_of(readings, rises);
  if (can_rise != std::ranges::any_of(readings, falls)) {
    std::erase_if(readings,
                  [&](const auto& days) { return can_rise ? !rises(days) : !falls(days); });
  } else if (rows.size() > 1 && (readings.size() > 1 || table.columns()[column].numbers > 0)) {
    throw table.error(rows[0], column,
                      "the dates are in no clear order, and can be read in several ways; sort "
                      "the rows, or write dates as 2024-01-31");
  }
  const std::vector<double>& days = readings[0];
  std::vector<std::size_t> order(rows.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t index) { return days[index]; });
  const auto twice =
      std::ranges::adjacent_find(order, {}, [&](std::size_t index) { return days[index]; });
  if (twice != order.end()) {
    throw table.error(rows[twice[1]], column,
                      fmt::format("line {} has this day too; there must be one row per day",
                                  table.line(rows[twice[0]])));
  }
  std::ranges::transform(order, order.begin(), [&](std::size_t index) { return rows[index]; });
  rows = order;
  std::ranges::sort(readings[0]);
  return std::isnan(table.number(rows[0], column)) ? days : days_of_numbers(days);
}

}  // namespace trellis
