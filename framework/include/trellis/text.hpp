#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace trellis {

/// Of the numbers that a grid generates or computes.
inline constexpr int significant_digits = 12;

/// The one spelling of a number: whole numbers in full, others the shortest that reads back.
std::string number_text(double value);
/// The finite number that all of `text` spells, whatever the locale.
std::optional<double> parse_number(std::string_view text);
/// `value` rounded to `digits` significant digits, so that 3 × 0.1 is the number that `0.3` spells.
double rounded(double value, int digits = significant_digits);

/// ASCII letters only, whatever the locale: other scripts pass unchanged.
std::string lower_case(std::string_view text);
/// Without the spaces, tabs, line ends and no-break spaces around it.
std::string_view trim_spaces(std::string_view text);

bool is_quoted(std::string_view text);
std::string_view unquoted(std::string_view text);
/// The pieces between those `separators` that stand outside double quotes, `( )` and `{ }`.
std::vector<std::string_view> split_outside(std::string_view text, std::string_view separators);

/// A list as one value: items separated by spaces, in double quotes where they hold one.
std::string join_items(std::span<const std::string> items);
std::vector<std::string> split_items(std::string_view list);

/// "1 row" or "2 rows".
std::string counted(std::size_t count, std::string_view noun);
/// `text`, cut after `length` bytes so that it does not swamp a message.
std::string abridged(std::string_view text, std::size_t length = 200);
/// The user's text in quotes for a message: shortened, and without control characters.
std::string shown(std::string_view text);
/// "; did you mean 'x'?" for the nearest of `known`, or nothing if none is near.
std::string did_you_mean(std::string_view typed, std::span<const std::string> known);

}  // namespace trellis
