#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <trellis/parameter.hpp>

namespace trellis {

/// A value in its one spelling, and why its parameter does not take it, if it does not.
struct ParsedValue {
  std::string text;
  std::string problem;
};

bool takes_whole_numbers(const Parameter& parameter);
bool accepts_number(const Parameter& parameter, double number);

/// The one of the parameter's words that `text` is, in any letter case.
std::optional<std::string> word_of(const Parameter& parameter, std::string_view text);

ParsedValue parse_value(const Parameter& parameter, double number);
/// For what is none of its words: a number, a flag, widths, a text, or an item of a list.
ParsedValue parse_value(const Parameter& parameter, std::string_view text);

/// Why a run in `precision` cannot take `value`, which it would round to an end that `range`
/// excludes; or nothing. Such an end is one to divide by, as an `eps` of 0 or a `beta2` of 1 is.
std::string rounding_problem(const Range& range, std::string_view value,
                             std::string_view precision);

/// Refuses `text`, and says that `parameter` takes `wanted`, if that is not empty, or its words.
ParsedValue refused_value(std::string_view text, const Parameter& parameter,
                          std::string_view wanted = "");

}  // namespace trellis
