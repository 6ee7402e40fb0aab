// Boost's parser forgets line numbers, drops empty sections, and takes inline comments and a
// byte-order mark for text. So each line is tidied first, and its number put before its name.
#include "grid/ini.hpp"

#include <sstream>

#include <boost/algorithm/string/replace.hpp>
#include <boost/property_tree/ini_parser.hpp>
#include <fmt/format.h>

#include <trellis/error.hpp>
#include <trellis/text.hpp>

namespace trellis::grid {
namespace {

constexpr auto nowhere = std::string_view::npos;
constexpr std::string_view keeps_section = "keep";

/// `4;8` may well be meant as a list, and reading it as 4 would go unnoticed.
bool may_be_list(std::string_view before, std::string_view comment) {
  return comment.starts_with(';') && !before.empty() && before.back() >= '0' &&
         before.back() <= '9' && comment.find_first_of("0123456789") != nowhere &&
         comment.find_first_not_of("0123456789.,;eEx+- \t") == nowhere;
}

/// `in_quotes` tells whether double quotes are open, before the line and after it.
std::string_view without_comment(std::string_view line, bool& in_quotes) {
  for (std::size_t at = line.find_first_of(";#\""); at != nowhere;
       at = line.find_first_of(";#\"", at + 1)) {
    in_quotes = in_quotes != (line[at] == '"');
    if (line[at] != '"' && !in_quotes) {
      if (may_be_list(line.substr(0, at), line.substr(at))) {
        throw InputError("';' starts a comment; list values with commas, or put a space before it");
      }
      return line.substr(0, at);
    }
  }
  return line;
}

/// The line at hand without its comment, and those that backslashes join to it. `line` becomes the
/// last of them, and `number` its number.
std::string joined_lines(std::istream& lines, std::string& line, std::size_t& number) {
  std::string joined;
  bool in_quotes = false;
  for (bool is_first = true; is_first || std::getline(lines, line); is_first = false) {
    number += is_first ? 0 : 1;
    if (!in_quotes && line.find('"') == nowhere) {
      boost::replace_all(line, "\xC2\xA0", " ");  // no-break spaces come with text from web pages
    }
    const std::string_view content = trim_spaces(without_comment(line, in_quotes));
    if (!is_first && content.empty() && !trim_spaces(line).empty()) {
      continue;  // a line that is commented out
    }
    if (!is_first && !in_quotes && content.starts_with('[')) {
      throw InputError("the line before this section ends in a backslash");
    }
    if (!content.ends_with('\\')) {
      joined += content;
      break;
    }
    joined.append(trim_spaces(content.substr(0, content.size() - 1))).push_back(' ');
  }
  if (in_quotes) {
    throw InputError("a double quote is not closed");
  }
  return joined;
}

std::string tidied(std::string_view written, std::size_t number) {
  const std::string_view line = trim_spaces(written);
  if (line.empty()) {
    return "";
  }
  if (line.starts_with('[')) {
    if (line.find(']') != line.size() - 1) {
      throw InputError("a section is written `[name]`, alone on its line");
    }
    return fmt::format("[{} {}\n{}=\n", number, lower_case(line.substr(1)), keeps_section);
  }
  const std::size_t sign = line.find_first_of("=:");
  if (sign == nowhere || sign == 0) {
    throw InputError("expected `key = value` or `[section]`; a line that continues ends in `\\`");
  }
  return fmt::format("{} {}={}\n", number, lower_case(line.substr(0, sign)), line.substr(sign + 1));
}

std::string tidied_text(std::string text, const std::string& file_name) {
  if (text.find('\0') != nowhere) {
    throw InputError(
        fmt::format("{}: this is UTF-16 or not text at all; save it as UTF-8", file_name));
  }
  boost::replace_all(text, "\xEF\xBB\xBF", "");
  boost::replace_all(text, "\r\n", "\n");
  boost::replace_all(text, "\r", "\n");
  std::istringstream lines(text);
  std::string tidy;
  std::size_t number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    try {
      const bool is_first = tidy.empty();
      const std::size_t first_number = number;
      tidy += tidied(joined_lines(lines, line, number), first_number);
      if (is_first && !tidy.empty() && !tidy.starts_with('[')) {
        throw InputError("a key needs a section, such as [train], above it");
      }
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}:{}: {}: {}", file_name, number, abridged(trim_spaces(line)),
                                   error.what()));
    }
  }
  return tidy;
}

std::string name_after_number(std::string_view numbered) {
  return std::string(trim_spaces(numbered.substr(std::min(numbered.find(' '), numbered.size()))));
}

}  // namespace

std::vector<IniSection> parse_ini(const std::string& text, const std::string& file_name) {
  std::istringstream stream(tidied_text(text, file_name));
  boost::property_tree::ptree tree;
  boost::property_tree::read_ini(stream, tree);

  std::vector<IniSection> sections;
  for (const auto& [heading, keys] : tree) {
    sections.push_back({name_after_number(heading), std::stoul(heading), {}});
    for (const auto& [key, value] : keys) {
      if (key != keeps_section) {
        sections.back().keys.push_back({name_after_number(key), value.data(), std::stoul(key)});
      }
    }
  }
  return sections;
}

}  // namespace trellis::grid
