#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <iomanip>
#include <sstream>

#include <fmt/format.h>

#include <trellis/text.hpp>

namespace trellis {
namespace {

/// Optimal string alignment: a swap of neighbours counts as one slip.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector cost(from.size() + 1, std::vector<std::size_t>(to.size() + 1));
  for (std::size_t i = 0; i <= from.size(); ++i) {
    for (std::size_t j = 0; j <= to.size(); ++j) {
      cost[i][j] = i == 0 || j == 0
                       ? i + j
                       : std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1,
                                   cost[i - 1][j - 1] + (from[i - 1] == to[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && from[i - 1] == to[j - 2] && from[i - 2] == to[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost.back().back();
}

}  // namespace

std::string number_text(double value) { return fmt::format("{}", value == 0 ? 0.0 : value); }

std::optional<double> parse_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) {
    text.remove_prefix(1);
  }
  double value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size() || !std::isfinite(value)) {
    return std::nullopt;
  }
  return value;
}

double rounded(double value, int digits) {
  std::array<char, 32> text{};
  const auto written =
      std::to_chars(text.begin(), text.end(), value, std::chars_format::scientific, digits - 1);
  return parse_number({text.begin(), written.ptr}).value_or(value);
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  return lower;
}

std::string_view trim_spaces(std::string_view text) {
  const auto is_visible = [](unsigned char byte) { return byte > ' ' && byte < 0x80; };
  text.remove_prefix(text.starts_with(' ') ? 1 : 0);  // by far the most common case
  if (text.empty() || (is_visible(text.front()) && is_visible(text.back()))) {
    return text;
  }
  constexpr std::array<std::string_view, 6> spaces{" ", "\t", "\r", "\n", "\u00A0", "\u3000"};
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    for (const std::string_view space : spaces) {
      text.remove_prefix(text.starts_with(space) ? space.size() : 0);
      text.remove_suffix(text.ends_with(space) ? space.size() : 0);
    }
  }
  return text;
}

bool is_quoted(std::string_view text) {
  return text.size() >= 2 && text.front() == '"' && text.find('"', 1) == text.size() - 1;
}

std::string_view unquoted(std::string_view text) {
  return is_quoted(text) ? text.substr(1, text.size() - 2) : text;
}

std::vector<std::string_view> split_outside(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  std::size_t start = 0;
  std::size_t depth = 0;
  bool in_quotes = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char sign = text[at];
    if (sign == '"' || in_quotes) {
      in_quotes = in_quotes != (sign == '"');
    } else if (sign == '(' || sign == '{') {
      ++depth;
    } else if (depth > 0) {
      depth -= sign == ')' || sign == '}' ? 1 : 0;
    } else if (separators.find(sign) != std::string_view::npos) {
      pieces.push_back(text.substr(start, at - start));
      start = at + 1;
    }
  }
  pieces.push_back(text.substr(start));
  return pieces;
}

std::string join_items(std::span<const std::string> items) {
  std::ostringstream list;
  for (const std::string& item : items) {
    list << (&item == items.data() ? "" : " ");
    if (item.empty() || item.find_first_of(" \t\r\n\"") != std::string::npos) {
      list << std::quoted(item);
    } else {
      list << item;
    }
  }
  return list.str();
}

std::vector<std::string> split_items(std::string_view list) {
  std::istringstream stream{std::string(list)};
  std::vector<std::string> items;
  for (std::string item; stream >> std::quoted(item);) {
    items.push_back(item);
  }
  return items;
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string abridged(std::string_view text, std::size_t length) {
  if (text.size() <= length) {
    return std::string(text);
  }
  while (length > 0 && (static_cast<unsigned char>(text[length]) & 0xC0U) == 0x80U) {
    --length;  // not inside a UTF-8 character
  }
  return std::string(text.substr(0, length)) + " ...";
}

std::string shown(std::string_view text) {
  std::string part = abridged(text, 60);
  std::ranges::replace_if(
      part, [](unsigned char byte) { return byte < ' '; }, '?');
  return "'" + part + "'";
}

std::string did_you_mean(std::string_view typed, std::span<const std::string> known) {
  constexpr std::size_t longest_name = 100;
  const std::string* nearest = nullptr;
  std::size_t least = typed.size() > longest_name ? 0 : typed.size() / 3 + 2;
  for (const std::string& name : known) {
    const std::size_t distance =
        edit_distance(lower_case(typed.substr(0, longest_name)), lower_case(name));
    if (distance < least && distance < name.size()) {
      least = distance;
      nearest = &name;
    }
  }
  return nearest == nullptr ? "" : fmt::format("; did you mean '{}'?", *nearest);
}

}  // namespace trellis
