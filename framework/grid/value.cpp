#include "grid/value.hpp"

#include <glob.h>

#include <algorithm>
#include <cstdlib>

#include <boost/container_hash/hash.hpp>
#include <fmt/format.h>

#include "grid/sequence.hpp"
#include "sdk/call_parser.hpp"

namespace trellis::grid {
namespace {

namespace fs = std::filesystem;
using Type = Parameter::Type;

constexpr std::size_t most_list_items = 1'000'000;

ParsedValue read_plugin_name(std::string_view text, const ValueReader& reader) {
  const std::string name = lower_case(text);
  Parameter choice = *reader.parameter;
  for (std::string& known : reader.registry->names(choice.kind)) {
    choice.words.push_back(std::move(known));
  }
  if (word_of(choice, name)) {
    return {name};
  }
  return {name, fmt::format("there is no such {} (--plugin-path loads your own); {}",
                            kind_name(choice.kind), refused_value(text, choice).problem)};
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

ParsedValue read_list(std::string_view text, const ValueReader& reader) {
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

CallHashes hashes_of(const ParsedCalls& calls) {
  CallHashes hashes{.pattern = std::hash<std::string>{}(pattern_of(calls)),
                    .shape = std::hash<std::string>{}(shape_of(calls))};
  std::vector<const Plugin*> called;
  for_each_call(calls, [&](const ParsedCall& call) {
    if (std::ranges::count(called, call.plugin) == 0) {
      boost::hash_combine(hashes.plugins, called.emplace_back(call.plugin));
    }
    for (const CallArgument& argument : call.arguments) {
      const Parameter& parameter = *argument.parameter;
      if (parameter.type == Type::path || parameter.type == Type::paths) {
        boost::hash_combine(hashes.plugins, argument.value);
      }
      hashes.may_round_away |=
          !rounding_problem(parameter.range, argument.value, "float32").empty();
    }
  });
  return hashes;
}

Value read_call_list(std::string_view text, std::span<const std::string_view> computed,
                     const ValueReader& reader) {
  try {
    const ParsedCalls calls =
        parse_calls(text, *reader.parameter, *reader.registry,
                    {computed, [&](std::string_view path) { return full_path(path, reader); }});
    return {{canonical_text(calls)}, calls.empty() ? CallHashes{} : hashes_of(calls)};
  } catch (const InputError& error) {
    return {{std::string(text), error.what()}};
  }
}

}  // namespace

bool ValueReader::is_list() const {
  const Type type = parameter->type;
  return type == Type::numbers || type == Type::names || type == Type::paths ||
         parameter->is_one_list;
}

bool ValueReader::is_whole() const { return takes_whole_numbers(*parameter); }

bool ValueReader::takes_numbers() const { return is_whole() || parameter->type == Type::real; }

bool ValueReader::accepts(double number) const { return accepts_number(*parameter, number); }

Value ValueReader::read(double number) const { return {parse_value(*parameter, number)}; }

Value ValueReader::read(std::string_view text, std::span<const std::string_view> computed) const {
  const std::string_view bare = unquoted(text);
  if (bare.empty()) {
    return {{std::string(text), "a value is missing"}};
  }
  if (parameter == &variable_parameter && (is_quoted(text) || !parse_number(text))) {
    return {{std::string(bare)}};
  }
  if (const auto word = word_of(*parameter, bare)) {
    const bool stands_for_calls = parameter->type == Type::calls && word != "none";
    return {{*word}, {stands_for_calls ? std::hash<std::string>{}(*word) : 0}};
  }
  if (is_list() && split_outside(text, ",").size() > 1) {
    return {{std::string(text),
             "this key is one list, not an axis: separate its items by spaces, not commas "
             "(labelled sections compare several lists; double quotes protect a comma)"}};
  }
  switch (parameter->type) {
    case Type::path:
      return {{full_path(bare, *this)}};
    case Type::plugin:
      return {read_plugin_name(bare, *this)};
    case Type::calls:
      return read_call_list(bare, computed, *this);
    default:
      return {is_list() ? read_list(text, *this) : parse_value(*parameter, bare)};
  }
}

}  // namespace trellis::grid
