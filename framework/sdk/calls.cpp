// What follows from parsed calls: their arguments as keys, their shape, and their refusals.
#include <algorithm>

#include <fmt/compile.h>
#include <fmt/format.h>

#include <trellis/calls.hpp>
#include <trellis/text_file.hpp>

#include "sdk/call_parser.hpp"
#include "sdk/parsed_value.hpp"

namespace trellis {
namespace {

bool is_inner_list(const CallArgument& argument) {
  return argument.parameter->type == Parameter::Type::calls;
}

bool varies_by_lane(const CallArgument& argument) {
  const Parameter& parameter = *argument.parameter;
  return parameter.type == Parameter::Type::real &&
         std::ranges::count(parameter.words, argument.value) == 0;
}

/// What stands for a real value in a pattern: all that is asked of it without reading it.
char mark_of(const CallArgument& argument) {
  const auto is_lost_in = [&](std::string_view precision) {
    return !rounding_problem(argument.parameter->range, argument.value, precision).empty();
  };
  if (argument.spelling.empty()) {
    return '=';
  }
  return !is_lost_in("float32") ? '#' : is_lost_in("float64") ? 'd' : 'f';
}

void append_shape(const ParsedCalls& calls, bool is_pattern, std::string& shape) {
  for (const ParsedCall& call : calls) {
    shape.append(call.name).push_back('(');
    for (const CallArgument& argument : call.arguments) {
      shape.append(argument.parameter->name).push_back('=');
      if (varies_by_lane(argument)) {
        shape.push_back(is_pattern ? mark_of(argument) : '#');
      } else {
        shape.append(argument.value);
      }
      shape.push_back('\0');
      append_shape(argument.calls, is_pattern, shape);
      shape.push_back(',');
    }
    shape.push_back(')');
  }
}

/// Numbers the calls of one list, and gives their arguments keys.
class CallNumbering {
 public:
  CallNumbering(std::string_view key, Settings::DerivedValues& values)
      : key_(key), values_(values) {}

  std::vector<Call> number(ParsedCalls& parsed) {
    std::vector<Call> calls;
    calls.reserve(parsed.size());
    for (ParsedCall& each : parsed) {
      Call& call = calls.emplace_back(
          Call{each.kind, std::move(each.name), each.plugin, std::move(each.text), next_++});
      call.inner = add_arguments(each, fmt::format(FMT_COMPILE("{}.{}."), key_, call.position));
    }
    return calls;
  }

 private:
  /// Returns the calls of its `Calls` parameter.
  std::vector<Call> add_arguments(ParsedCall& call, const std::string& prefix) {
    std::vector<Call> inner;
    for (CallArgument& argument : call.arguments) {
      if (is_inner_list(argument)) {
        inner = number(argument.calls);
        continue;
      }
      std::string key;
      key.reserve(prefix.size() + argument.parameter->name.size());
      key.append(prefix).append(argument.parameter->name);
      for (ParsedCall& chosen : argument.calls) {
        add_arguments(chosen, key + '.');
      }
      // All else is part of the list's pattern, by which a grid tells its cells apart anyway.
      const bool is_telling = varies_by_lane(argument) && !argument.spelling.empty();
      values_.insert_or_assign(std::move(key), Settings::DerivedValue{std::move(argument.value),
                                                                      is_telling ? key_ : ""});
    }
    return inner;
  }

  std::string_view key_;
  Settings::DerivedValues& values_;
  std::size_t next_ = 0;
};

/// The call that comes after `skipped` others, which it counts down.
const ParsedCall* call_after(const ParsedCalls& calls, std::size_t& skipped) {
  for (const ParsedCall& call : calls) {
    if (skipped-- == 0) {
      return &call;
    }
    const auto list = std::ranges::find_if(call.arguments, is_inner_list);
    if (const ParsedCall* found =
            list == call.arguments.end() ? nullptr : call_after(list->calls, skipped)) {
      return found;
    }
  }
  return nullptr;
}

}  // namespace

std::string shape_of(const ParsedCalls& calls) {
  std::string shape;
  append_shape(calls, false, shape);
  return shape;
}

std::string pattern_of(const ParsedCalls& calls) {
  std::string pattern;
  append_shape(calls, true, pattern);
  return pattern;
}

void for_each_call(const ParsedCalls& calls, const std::function<void(const ParsedCall&)>& visit) {
  for (const ParsedCall& call : calls) {
    visit(call);
    for (const CallArgument& argument : call.arguments) {
      for_each_call(argument.calls, visit);
    }
  }
}

void check_rounding(const ParsedCalls& calls, const std::string& key, std::string_view precision) {
  for_each_call(calls, [&](const ParsedCall& call) {
    for (const CallArgument& argument : call.arguments) {
      const Parameter& parameter = *argument.parameter;
      if (const auto problem = rounding_problem(parameter.range, argument.value, precision);
          !problem.empty()) {
        throw InputError(key,
                         fmt::format("in {}: {}: {}", shown(call.text), parameter.name, problem));
      }
    }
  });
}

InputError with_call_named(const InputError& error, const std::string& key,
                           const ParsedCalls& calls) {
  if (!error.key().starts_with(key + '.')) {
    return error;
  }
  const std::string_view rest = std::string_view(error.key()).substr(key.size() + 1);
  const std::string_view position = rest.substr(0, rest.find('.'));
  auto skipped = static_cast<std::size_t>(parse_number(position).value_or(most_calls));
  const ParsedCall* call = call_after(calls, skipped);
  if (call == nullptr) {
    return error;
  }
  const std::string argument =
      rest == position ? "" : fmt::format("{}: ", rest.substr(position.size() + 1));
  return {key, fmt::format("in {} at position {}: {}{}", shown(call->text), position, argument,
                           error.what())};
}

CallList read_calls(const Settings& settings, const Parameter& declared, const Catalog& catalog) {
  const auto entry = settings.values().find(settings.key(declared.name));
  if (entry == settings.values().end()) {
    return {{}, settings};
  }
  ParsedCalls parsed = parse_calls(settings, declared.name, declared, catalog);
  Settings::DerivedValues arguments;
  std::vector<Call> calls = CallNumbering(entry->first, arguments).number(parsed);
  return {std::move(calls), settings.with(std::move(arguments))};
}

}  // namespace trellis
