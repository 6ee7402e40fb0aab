#include "text/table_cell.hpp"

#include <algorithm>
#include <array>
#include <string>

#include <trellis/settings.hpp>
#include <trellis/text_file.hpp>

namespace trellis {
namespace {

using namespace std::string_view_literals;

constexpr std::array currency_signs{"$"sv, "€"sv, "£"sv, "¥"sv, "￥"sv, "₹"sv};
constexpr std::array group_separators{","sv, "."sv, " "sv, "\u00A0"sv, "\u202F"sv, "'"sv, "’"sv};

bool is_decimal_digit(char letter) { return letter >= '0' && letter <= '9'; }

bool eat_prefix(std::string_view& text, std::string_view prefix) {
  const bool found = text.starts_with(prefix);
  text.remove_prefix(found ? prefix.size() : 0);
  return found;
}

bool eat_suffix(std::string_view& text, std::string_view suffix) {
  const bool found = text.ends_with(suffix);
  if (found) {
    text = trim_spaces(text.substr(0, text.size() - suffix.size()));
  }
  return found;
}

bool eat_minus(std::string_view& text) { return eat_prefix(text, "-") || eat_prefix(text, "−"); }

std::size_t move_digits(std::string_view& text, std::string& to) {
  const std::size_t count = std::ranges::find_if_not(text, is_decimal_digit) - text.begin();
  to += text.substr(0, count);
  text.remove_prefix(count);
  return count;
}

/// Moves the digits before the decimal sign; false if their groups are not thousands.
bool move_whole_part(std::string_view& text, char decimal, std::string& to) {
  const bool has_leading_zero = text.starts_with('0');
  const std::size_t first = move_digits(text, to);
  if (text.empty() || text[0] == decimal) {
    return true;
  }
  for (const std::string_view separator : group_separators) {
    if (text.starts_with(separator)) {
      while (eat_prefix(text, separator)) {
        if (move_digits(text, to) != 3) {
          return false;
        }
      }
      // Nobody groups the thousands of a whole number that has an exponent: 1.234e5 is a fraction.
      return first >= 1 && first <= 3 && !has_leading_zero && (text.empty() || text[0] == decimal);
    }
  }
  return true;
}

}  // namespace

bool marks_missing(std::string_view text, const std::optional<std::vector<std::string>>& own) {
  if (own) {
    // -999 also stands for -999.00.
    return text.empty() || std::ranges::any_of(*own, [&](const std::string& mark) {
             if (!text.starts_with(mark)) {
               return false;
             }
             const std::string_view rest = text.substr(mark.size());
             const bool has_sign = rest.starts_with('.') || rest.starts_with(',');
             const bool is_whole = mark.find('.') == mark.npos;
             return rest.empty() || (parse_number(mark) && has_sign == is_whole &&
                                     rest.find_first_not_of('0', has_sign ? 1 : 0) == rest.npos);
           });
  }
  return std::ranges::find(usual_missing_marks, text) != usual_missing_marks.end();
}

std::string_view unit_sign(std::string_view number) {
  if (std::ranges::all_of(number, [](char letter) { return letter > '%' && letter <= 'e'; })) {
    return "";
  }
  const auto* const currency = std::ranges::find_if(
      currency_signs, [&](std::string_view sign) { return number.find(sign) != number.npos; });
  return currency != currency_signs.end() ? *currency : number.ends_with('%') ? "%" : "";
}

std::optional<double> spelled_number(std::string_view text, char decimal) {
  bool is_negative = eat_minus(text);
  if (!is_negative) {
    eat_prefix(text, "+");
  }
  bool is_percent = false;
  if (!text.empty() && !(is_decimal_digit(text.front()) && is_decimal_digit(text.back()))) {
    is_percent = eat_suffix(text, "%");
    if (!is_percent && std::ranges::any_of(currency_signs, [&](std::string_view sign) {
          return eat_prefix(text, sign) || eat_suffix(text, sign);
        })) {
      text = trim_spaces(text);
      is_negative = is_negative || eat_minus(text);
    }
  }

  std::string plain;
  if (!move_whole_part(text, decimal, plain)) {
    return std::nullopt;
  }
  if (eat_prefix(text, {&decimal, 1})) {
    plain += '.';
    move_digits(text, plain);
  }
  if (!text.empty() && (plain.empty() || (text[0] != 'e' && text[0] != 'E'))) {
    return std::nullopt;
  }
  // Moving the exponent rounds once, so that 7% is exactly the number 0.07.
  const std::optional<double> value =
      parse_number(plain.append(text).append(is_percent ? "e-2" : ""));
  return value && is_negative && *value != 0 ? -*value : value;
}

}  // namespace trellis
