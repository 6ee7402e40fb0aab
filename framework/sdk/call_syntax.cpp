#include "sdk/call_syntax.hpp"

#include <algorithm>

#include <fmt/format.h>

#include <trellis/text.hpp>
#include <trellis/text_file.hpp>

#include "sdk/call_parser.hpp"

namespace trellis {
namespace {

bool is_word_letter(char sign) {
  return (sign >= 'a' && sign <= 'z') || (sign >= 'A' && sign <= 'Z') ||
         (sign >= '0' && sign <= '9') || sign == '_' || sign == '.';
}

/// Just after the parenthesis that closes the one at `open`.
std::size_t end_of_parentheses(std::string_view text, std::size_t open) {
  std::size_t depth = 0;
  bool in_quotes = false;
  for (std::size_t at = open; at < text.size(); ++at) {
    in_quotes = in_quotes != (text[at] == '"');
    depth += !in_quotes && text[at] == '(' ? 1 : 0;
    if (!in_quotes && text[at] == ')' && --depth == 0) {
      return at + 1;
    }
  }
  throw InputError(fmt::format("the `(` in {} is not closed", shown(text)));
}

WrittenArgument split_argument(std::string_view text) {
  const auto length = std::ranges::find_if_not(text, is_word_letter) - text.begin();
  const std::string_view rest = trim_spaces(text.substr(length));
  if (length == 0 || !rest.starts_with('=') || rest.starts_with("==")) {
    return {"", text};
  }
  return {lower_case(text.substr(0, length)), trim_spaces(rest.substr(1))};
}

void add_arguments(std::string_view inside, WrittenCall& call) {
  auto pieces = split_outside(inside, ",");
  if (trim_spaces(pieces.back()).empty()) {
    pieces.pop_back();  // as in `relu()`, or after a last comma
  }
  for (const std::string_view piece : pieces) {
    if (call.arguments.emplace_back(split_argument(trim_spaces(piece))).value.empty()) {
      throw InputError(fmt::format("in {}: an argument's value is missing", shown(call.text)));
    }
  }
}

}  // namespace

void check_call_syntax(std::string_view text) {
  if (text.size() > longest_call_list) {
    throw InputError(fmt::format("a list holds at most {} characters", longest_call_list));
  }
  std::vector<std::size_t> open_calls;
  std::size_t word = 0;
  bool in_quotes = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char sign = text[at];
    if (sign == '"' || in_quotes) {
      in_quotes = in_quotes != (sign == '"');
    } else if (sign == '(') {
      if (open_calls.size() == deepest_nesting) {
        throw InputError(fmt::format("parentheses are nested at most {} deep", deepest_nesting));
      }
      open_calls.push_back(word);
    } else if (sign == ')') {
      if (open_calls.empty()) {
        constexpr std::size_t context = 30;
        throw InputError(
            fmt::format("the last `)` of {} has no `(`",
                        shown(text.substr(0, at + 1).substr(at - std::min(at, context)))));
      }
      open_calls.pop_back();
    } else if (sign == '{' || sign == '}') {
      throw InputError("braces belong to `${...}`; in a text they need double quotes");
    }
    word = is_word_letter(sign) ? word : at + 1;
  }
  if (in_quotes) {
    throw InputError("a double quote is not closed");
  }
  if (!open_calls.empty()) {
    throw InputError(
        fmt::format("the first `(` of {} is not closed", shown(text.substr(open_calls.back()))));
  }
}

std::vector<WrittenCall> split_calls(std::string_view text) {
  std::vector<WrittenCall> calls;
  calls.reserve(8);
  for (text = trim_spaces(text); !text.empty();) {
    const std::size_t word = std::ranges::find_if_not(text, is_word_letter) - text.begin();
    const std::size_t length = std::min(text.find_first_of(" \t\r\n()[],=\"", word), text.size());
    if (length == 0) {
      throw InputError(
          fmt::format("expected the name of a call at {}; calls are separated by "
                      "spaces, and their arguments go in parentheses",
                      shown(text)));
    }
    WrittenCall call{text.substr(0, length), lower_case(text.substr(0, length))};
    if (const std::string_view rest = trim_spaces(text.substr(length)); rest.starts_with('(')) {
      const auto open = static_cast<std::size_t>(rest.data() - text.data());
      call.text = text.substr(0, end_of_parentheses(text, open));
      add_arguments(text.substr(open + 1, call.text.size() - open - 2), call);
    }
    text = trim_spaces(text.substr(call.text.size()));
    calls.push_back(std::move(call));
  }
  return calls;
}

std::vector<std::string_view> split_list(std::string_view text) {
  if (text.starts_with('(') && end_of_parentheses(text, 0) == text.size()) {
    text = text.substr(1, text.size() - 2);
  }
  auto items = split_outside(text, ", \t\r\n");
  std::erase(items, "");
  return items;
}

std::string quoted_if_needed(std::string_view value) {
  if (std::ranges::all_of(
          value, [](char sign) { return is_word_letter(sign) || sign == '-' || sign == '+'; })) {
    return std::string(value);
  }
  std::string text = "\"";
  for (const char sign : value) {
    text.append(sign == '"' ? 2 : 1, sign);
  }
  return text + '"';
}

std::string without_quotes(std::string_view text) {
  if (text.size() < 2 || !text.starts_with('"') || !text.ends_with('"')) {
    return std::string(text);
  }
  std::string value;
  for (std::size_t at = 1; at + 1 < text.size(); ++at) {
    value += text[at];
    at += text.substr(at).starts_with("\"\"") ? 1 : 0;
  }
  return value;
}

}  // namespace trellis
