#include "sdk/parsed_value.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <trellis/text.hpp>
#include <trellis/text_file.hpp>

namespace trellis {
namespace {

/// Above it, neighbouring whole numbers are one double.
constexpr double largest_whole = 0x1p53 - 1;

std::string wanted_number(const Parameter& parameter) {
  if (parameter.type == Parameter::Type::layers) {
    return "widths of at least 1, such as 16 or 32x32, or none";
  }
  const std::string range = parameter.range.text();
  return fmt::format("a {}number{}{}", takes_whole_numbers(parameter) ? "whole " : "",
                     range.empty() ? "" : " ", range);
}

ParsedValue parse_widths(const Parameter& parameter, std::string_view text) {
  constexpr std::string_view times = "×";
  std::string lower = lower_case(text);
  if (lower == "none") {
    return {lower};
  }
  for (auto at = lower.find(times); at != std::string::npos; at = lower.find(times, at)) {
    lower.replace(at, times.size(), "x ");
  }
  Words widths;
  for (const std::string_view piece : split_outside(lower, "x")) {
    const auto width = parse_number(trim_spaces(piece));
    if (!width || !accepts_number(parameter, *width)) {
      return refused_value(text, parameter, wanted_number(parameter));
    }
    widths.push_back(number_text(*width));
  }
  return {fmt::format("{}", fmt::join(widths, "x"))};
}

ParsedValue parse_flag(const Parameter& parameter, std::string_view text) {
  const std::string word = lower_case(text);
  if (word == "true" || word == "yes" || word == "on" || word == "1") {
    return {"true"};
  }
  if (word == "false" || word == "no" || word == "off" || word == "0") {
    return {"false"};
  }
  return refused_value(text, parameter, "true or false (or yes, no, on, off)");
}

/// The number that a run works with: it flushes denormal ones to zero.
double in_precision(double value, bool is_float32) {
  const int category =
      is_float32 ? std::fpclassify(static_cast<float>(value)) : std::fpclassify(value);
  return category == FP_SUBNORMAL ? 0 : is_float32 ? static_cast<float>(value) : value;
}

}  // namespace

bool takes_whole_numbers(const Parameter& parameter) {
  return parameter.type == Parameter::Type::integer || parameter.type == Parameter::Type::layers;
}

bool accepts_number(const Parameter& parameter, double number) {
  const bool is_counted = number == std::floor(number) && std::abs(number) <= largest_whole;
  return std::isfinite(number) && parameter.range.contains(number) &&
         (is_counted || !takes_whole_numbers(parameter)) &&
         (number >= 1 || parameter.type != Parameter::Type::layers);
}

std::optional<std::string> word_of(const Parameter& parameter, std::string_view text) {
  if (parameter.words.empty()) {
    return std::nullopt;
  }
  std::string word = lower_case(text);
  return std::ranges::count(parameter.words, word) > 0 ? std::optional(std::move(word))
                                                       : std::nullopt;
}

ParsedValue parse_value(const Parameter& parameter, double number) {
  if (!accepts_number(parameter, number)) {
    const bool is_huge = takes_whole_numbers(parameter) && std::abs(number) > largest_whole &&
                         parameter.range.contains(number);
    return refused_value(number_text(number), parameter,
                         is_huge ? "a whole number below 2^53" : wanted_number(parameter));
  }
  return {number_text(number)};
}

ParsedValue parse_value(const Parameter& parameter, std::string_view text) {
  using Type = Parameter::Type;
  if (text.empty()) {
    return {"", "a value is missing"};
  }
  switch (parameter.type) {
    case Type::real:
    case Type::integer:
    case Type::numbers:
      if (const auto number = parse_number(text)) {
        return parse_value(parameter, *number);
      }
      return refused_value(text, parameter, wanted_number(parameter));
    case Type::flag:
      return parse_flag(parameter, text);
    case Type::choice:
      return refused_value(text, parameter);
    case Type::layers:
      return parse_widths(parameter, text);
    default:
      return {std::string(text)};
  }
}

std::string rounding_problem(const Range& range, std::string_view value,
                             std::string_view precision) {
  if (!range.excludes_low && !range.excludes_high) {
    return "";
  }
  const auto number = parse_number(value);
  const double used = number ? in_precision(*number, precision == "float32") : NAN;
  if ((range.excludes_low && used == range.low) || (range.excludes_high && used == range.high)) {
    return fmt::format("this is {} in {}, and must be {}", number_text(used), precision,
                       range.text());
  }
  return "";
}

ParsedValue refused_value(std::string_view text, const Parameter& parameter,
                          std::string_view wanted) {
  std::string message = fmt::format("expected {}", wanted);
  if (!parameter.words.empty()) {
    message +=
        fmt::format("{}{}", wanted.empty() ? "one of " : ", or ", fmt::join(parameter.words, ", "));
  }
  if (text.starts_with('[') || text.starts_with('(') || text.starts_with('{')) {
    message += "; write a list without brackets: a, b";
  } else if (text.find_first_of(" \t") != std::string_view::npos) {
    message += "; several values are separated by commas";
  }
  return {std::string(text), message + did_you_mean(text, parameter.words)};
}

}  // namespace trellis
