#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace trellis {

struct WrittenArgument {
  /// In lower case; empty if it goes by position.
  std::string name;
  std::string_view value;
};

/// A call as it was written. Its arguments are not looked into, as their types decide what they
/// are.
struct WrittenCall {
  std::string_view text;
  /// In lower case.
  std::string name;
  std::vector<WrittenArgument> arguments;
};

/// Refuses unbalanced quotes or parentheses, and a text past the limits. What follows relies on it.
void check_call_syntax(std::string_view text);

std::vector<WrittenCall> split_calls(std::string_view text);
/// The items of `a b` or `(a, b)`.
std::vector<std::string_view> split_list(std::string_view text);

/// Within double quotes, two of them stand for one.
std::string quoted_if_needed(std::string_view value);
std::string without_quotes(std::string_view text);

}  // namespace trellis
