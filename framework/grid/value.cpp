#include "grid/value.hpp"

#include <glob.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include <boost/algorithm/string/replace.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <trellis/text_file.hpp>

#include "grid/sequence.hpp"

namespace trellis::grid {
namespace {

namespace fs = std::filesystem;
using Type = Parameter::Type;

constexpr std::size_t most_list_items = 1'000'000;
/// Above it, neighbouring whole numbers are one double.
constexpr double largest_whole = 0x1p53 - 1;

bool is_among(std::string_view word, const Words& words) {
  return std::ranges::find(words, word) != words.end();
}

/// Says what `parameter` takes: `wanted`, if that is not empty, and its words.
Value refused(std::string_view text, const Parameter& parameter, std::string_view wanted) {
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

std::string wanted_number(const Parameter& parameter) {
  if (parameter.type == Type::layers) {
    return "widths of at least 1, such as 16 or 32x32, or none";
  }
  const std::string range = parameter.range.text();
  return fmt::format("a {}number{}{}", parameter.type == Type::integer ? "whole " : "",
                     range.empty() ? "" : " ", range);
}

Value read_layers(std::string_view text, const ValueReader& reader) {
  const std::string lower = boost::replace_all_copy(lower_case(text), "×", "x");
  if (lower == "none") {
    return {lower};
  }
  Words widths;
  for (const std::string_view piece : split_outside(lower, "x")) {
    const auto width = parse_number(trim_spaces(piece));
    if (!width || !reader.accepts(*width)) {
      return refused(text, *reader.parameter, wanted_number(*reader.parameter));
    }
    widths.push_back(number_text(*width));
  }
  return {fmt::format("{}", fmt::join(widths, "x"))};
}

Value read_flag(std::string_view text, const Parameter& parameter) {
  const std::string word = lower_case(text);
  if (is_among(word, {"true", "yes", "on", "1"})) {
    return {"true"};
  }
  if (is_among(word, {"false", "no", "off", "0"})) {
    return {"false"};
  }
  return refused(text, parameter, "true or false (or yes, no, on, off)");
}

Value read_plugin_name(std::string_view text, const ValueReader& reader) {
  const std::string name = lower_case(text);
  Parameter choice = *reader.parameter;
  for (std::string& known : reader.registry->names(choice.kind)) {
    choice.words.push_back(std::move(known));
  }
  if (is_among(name, choice.words)) {
    return {name};
  }
  return {name, fmt::format("there is no such {} (--plugin-path loads your own); {}",
                            kind_name(choice.kind), refused(text, choice, "").problem)};
}

bool names_a_file(const fs::path& pattern) {
  glob_t matches{};
  const bool found = glob(pattern.c_str(), 0, nullptr, &matches) == 0;
  globfree(&matches);
  std::error_code ignored;
  return found || fs::exists(pattern, ignored);
}

std::string full_path(std::string_view text, const ValueReader& reader) {
  fs::path path = text;
  if (const char* home = std::getenv("HOME"); home != nullptr && *path.begin() == "~") {
    path = home + std::string(text.substr(1));
  }
  path = reader.folder / path;
  if (const fs::path moved = reader.data_directory / path.filename();
      !reader.data_directory.empty() && names_a_file(moved)) {
    path = moved;
  }
  // `link/..` is not `.`, so links among the folders are followed; the file keeps its own name.
  std::error_code error;
  const fs::path folder = fs::weakly_canonical(path.parent_path(), error);
  return (error ? path : folder / path.filename()).lexically_normal().string();
}

/// Splits at spaces, but keeps `1 .. 9 step 2` and `linspace (0, 1, 5)` whole.
Words list_terms(std::string_view text) {
  Words terms;
  for (const std::string_view piece : split_outside(text, " \t")) {
    if (piece.empty()) {
      continue;
    }
    const std::string last = terms.empty() ? "" : lower_case(terms.back());
    const bool in_range = last.find("..") != std::string::npos && !is_quoted(last);
    if ((in_range &&
         (last.ends_with("..") || last.ends_with(" step") || lower_case(piece) == "step")) ||
        (piece.starts_with("..") && parse_number(last)) ||
        (piece.starts_with('(') && (last == "linspace" || last == "logspace"))) {
      terms.back().append(" ").append(piece);
    } else {
      terms.emplace_back(piece);
    }
  }
  return terms;
}

void append_items(std::string_view term, const ValueReader& reader, Words& items) {
  const auto add_number = [&](double number) {
    Value value = reader.read(number);
    if (!value.problem.empty()) {
      throw InputError(fmt::format("{}: {}", value.text, value.problem));
    }
    items.push_back(std::move(value.text));
  };
  const Type type = reader.parameter->type;
  const std::string_view item = unquoted(term);
  if (item.empty()) {
    throw InputError("an item is empty");
  }
  if (type == Type::paths) {
    items.push_back(full_path(item, reader));
  } else if (const auto sequence = parse_sequence(term, false)) {
    if (items.size() + sequence->size > most_list_items) {
      throw InputError(fmt::format("a list holds at most {} items", most_list_items));
    }
    for (std::size_t index = 0; index < sequence->size; ++index) {
      add_number(sequence->at(index));
    }
  } else if (type == Type::names) {
    items.emplace_back(item);
  } else if (const auto number = parse_number(item)) {
    add_number(*number);
  } else {
    throw InputError(fmt::format("'{}' is not a number", abridged(item)));
  }
}

Value read_list(std::string_view text, const ValueReader& reader) {
  if (split_outside(text, ",").size() > 1) {
    return {std::string(text),
            "this key is one list, not an axis: separate its items by spaces, not commas "
            "(labelled sections compare several lists; double quotes protect a comma)"};
  }
  Words items;
  try {
    for (const std::string& term : list_terms(text)) {
      append_items(term, reader, items);
    }
  } catch (const InputError& error) {
    return {std::string(text), error.what()};
  }
  return {join_items(items)};
}

}  // namespace

bool ValueReader::is_list() const {
  const Type type = parameter->type;
  return type == Type::numbers || type == Type::names || type == Type::paths;
}

bool ValueReader::is_whole() const {
  return parameter->type == Type::integer || parameter->type == Type::layers;
}

bool ValueReader::takes_numbers() const { return is_whole() || parameter->type == Type::real; }

bool ValueReader::accepts(double number) const {
  const bool is_counted = number == std::floor(number) && std::abs(number) <= largest_whole;
  return std::isfinite(number) && parameter->range.contains(number) &&
         (is_counted || !is_whole()) && (number >= 1 || parameter->type != Type::layers);
}

Value ValueReader::read(double number) const {
  if (!accepts(number)) {
    const bool is_huge = is_whole() && std::abs(number) > largest_whole;
    return refused(number_text(number), *parameter,
                   is_huge ? "a whole number below 2^53" : wanted_number(*parameter));
  }
  return {number_text(number)};
}

Value ValueReader::read(std::string_view text) const {
  const std::string_view bare = unquoted(text);
  if (bare.empty()) {
    return {std::string(text), "a value is missing"};
  }
  if (parameter == &variable_parameter && (is_quoted(text) || !parse_number(text))) {
    return {std::string(bare)};
  }
  if (std::string word = lower_case(bare); is_among(word, parameter->words)) {
    return {std::move(word)};
  }
  switch (parameter->type) {
    case Type::real:
    case Type::integer:
      if (const auto number = parse_number(bare)) {
        return read(*number);
      }
      return refused(bare, *parameter, wanted_number(*parameter));
    case Type::flag:
      return read_flag(bare, *parameter);
    case Type::choice:
      return refused(bare, *parameter, "");
    case Type::text:
      return {std::string(bare)};
    case Type::path:
      return {full_path(bare, *this)};
    case Type::layers:
      return read_layers(bare, *this);
    case Type::plugin:
      return read_plugin_name(bare, *this);
    default:
      return read_list(text, *this);
  }
}

}  // namespace trellis::grid
