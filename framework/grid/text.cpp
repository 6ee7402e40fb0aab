#include "grid/text.hpp"

#include <algorithm>

#include <trellis/settings.hpp>

namespace trellis::grid {

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& letter : lower) {
    letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  return lower;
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

std::string suggest_key(std::string_view typed, std::span<const std::string> known) {
  // A shared section would make any two short names look alike, so only the rest is compared.
  const std::size_t start = names_section(typed) ? typed.find('.') + 1 : 0;
  const std::string_view section = typed.substr(0, start);
  const std::string name = lower_case(typed.substr(start));
  const bool has_plural = std::ranges::count(known, std::string(typed) + 's') > 0;
  std::vector<std::string> siblings;
  for (const std::string& key : known) {
    if (key != typed && key.ends_with('.' + name) && !has_plural) {
      return "; did you mean '" + key + "'?";
    }
    if (key != typed && key.starts_with(section)) {
      siblings.push_back(key.substr(key.find('.') + 1));
    }
  }
  return did_you_mean(name, siblings);
}

}  // namespace trellis::grid
