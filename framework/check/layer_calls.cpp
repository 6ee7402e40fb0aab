#include "check/layer_calls.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "sdk/call_parser.hpp"

namespace trellis::check {
namespace {

std::string call_text(const std::string& name, const Words& arguments) {
  return arguments.empty() ? name : fmt::format("{}({})", name, fmt::join(arguments, ", "));
}

/// The lists suit the six channels of the shipped experiments.
std::string guessed_value(const Parameter& parameter, double size) {
  switch (parameter.type) {
    case Parameter::Type::calls:
      return "dense(6) tanh";
    case Parameter::Type::numbers:
      return "(2, 3)";
    case Parameter::Type::real:
      size = parameter.range.contains(1 / size) ? 1 / size : size;
      break;
    default:
      break;
  }
  return number_text(std::clamp(size, parameter.range.low, parameter.range.high));
}

}  // namespace

Words trial_calls(const Candidate& candidate) {
  const std::string& name = candidate.plugin->name;
  if (!candidate.arguments.empty()) {
    return {name + candidate.arguments};
  }
  Words calls;
  for (const double size : {3, 2, 4, 6, 1}) {
    Words arguments;
    for (const Parameter& parameter : candidate.plugin->plugin->parameters) {
      if (parameter.is_required && parameter.condition_key.empty()) {
        arguments.push_back(parameter.name + '=' + guessed_value(parameter, size));
      }
    }
    if (std::string call = call_text(name, arguments); std::ranges::count(calls, call) == 0) {
      calls.push_back(std::move(call));
    }
  }
  return calls;
}

std::string with_nearby_reals(const std::string& call, const Parameter& list,
                              const Catalog& catalog,
                              const std::function<bool(const std::string&)>& accepted) {
  ParsedCall parsed = parse_calls(call, list, catalog).at(0);
  const auto spelled = [&] {
    Words arguments;
    for (const CallArgument& argument : parsed.arguments) {
      const bool is_list = argument.parameter->type == Parameter::Type::numbers;
      if (!argument.spelling.empty()) {
        arguments.push_back(argument.parameter->name + '=' +
                            (is_list ? '(' + argument.spelling + ')' : argument.spelling));
      }
    }
    return call_text(parsed.name, arguments);
  };
  for (CallArgument& argument : parsed.arguments) {
    const Parameter& parameter = *argument.parameter;
    const auto value = parse_number(argument.value);
    if (value && parameter.type == Parameter::Type::real &&
        std::ranges::count(parsed.plugin->parameters, parameter.name, &Parameter::name) > 0) {
      const std::string given = std::exchange(argument.spelling, number_text(nearby_value(*value)));
      if (!accepted(spelled())) {
        argument.spelling = given;
      }
    }
  }
  return spelled();
}

}  // namespace trellis::check
