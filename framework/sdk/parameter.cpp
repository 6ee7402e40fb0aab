#include <algorithm>
#include <array>

#include <trellis/parameter.hpp>
#include <trellis/settings.hpp>

namespace trellis {
namespace {

Parameter declared(std::string name, Parameter::Type type, std::optional<std::string> fallback,
                   std::string help, Range range = {}) {
  Parameter parameter;
  parameter.name = std::move(name);
  parameter.type = type;
  parameter.fallback = std::move(fallback);
  parameter.help = std::move(help);
  parameter.range = range;
  return parameter;
}

std::optional<std::string> spelled(std::optional<double> value) {
  return value ? std::optional(number_text(*value)) : std::nullopt;
}

}  // namespace

std::string_view kind_name(Kind kind) {
  constexpr std::array names{"dataset",     "model", "optimizer", "activation", "loss",  "schedule",
                             "initialiser", "layer", "transform", "monitor",    "metric"};
  return names.at(static_cast<std::size_t>(kind));
}

bool Range::contains(double value) const {
  return (excludes_low ? value > low : value >= low) &&
         (excludes_high ? value < high : value <= high);
}

std::string Range::text() const {
  std::string words;
  if (low > -unbounded) {
    words = (excludes_low ? "above " : "at least ") + number_text(low);
  }
  if (high < unbounded) {
    words += words.empty() ? "" : " and ";
    words += (excludes_high ? "below " : "at most ") + number_text(high);
  }
  return words;
}

Parameter::Parameter() = default;
Parameter::Parameter(const Parameter& other) = default;
Parameter::Parameter(Parameter&& other) noexcept = default;
Parameter& Parameter::operator=(const Parameter& other) = default;
Parameter& Parameter::operator=(Parameter&& other) noexcept = default;
Parameter::~Parameter() = default;

Parameter Parameter::required() const {
  Parameter copy = *this;
  copy.is_required = true;
  return copy;
}

Parameter Parameter::in_id_if_changed() const {
  Parameter copy = *this;
  copy.is_default_in_id = false;
  return copy;
}

Parameter Parameter::as(Role meaning) const {
  Parameter copy = *this;
  copy.role = meaning;
  return copy;
}

Parameter Parameter::or_words(std::vector<std::string> accepted) const {
  Parameter copy = *this;
  copy.fallback = fallback.value_or(accepted.at(0));
  copy.words = std::move(accepted);
  return copy;
}

Parameter Parameter::when(std::string sibling, std::vector<std::string> accepted) const {
  Parameter copy = *this;
  copy.condition_key = std::move(sibling);
  copy.condition_words = std::move(accepted);
  return copy;
}

bool Parameter::is_numeric() const {
  return (type == Type::real || type == Type::integer) && words.empty();
}

Real::Real(std::string key, std::optional<double> value, std::string about, Range valid)
    : TypedParameter(
          declared(std::move(key), Type::real, spelled(value), std::move(about), valid)) {}

Integer::Integer(std::string key, std::optional<double> value, std::string about, Range valid)
    : TypedParameter(
          declared(std::move(key), Type::integer, spelled(value), std::move(about), valid)) {}

Flag::Flag(std::string key, bool value, std::string about)
    : TypedParameter(
          declared(std::move(key), Type::flag, value ? "true" : "false", std::move(about))) {}

Choice::Choice(std::string key, Words choices, std::string about)
    : Parameter(declared(std::move(key), Type::choice, no_default, std::move(about))
                    .or_words(std::move(choices))) {}

Text::Text(std::string key, std::optional<std::string> value, std::string about, Type form)
    : Parameter(declared(std::move(key), form, std::move(value), std::move(about))) {}

Path::Path(std::string key, std::string about)
    : Parameter(declared(std::move(key), Type::path, no_default, std::move(about))) {}

PluginName::PluginName(std::string key, Kind of, std::optional<std::string> value,
                       std::string about)
    : Parameter(declared(std::move(key), Type::plugin, std::move(value), std::move(about))) {
  kind = of;
}

Calls::Calls(std::string key, std::vector<Kind> kinds, std::optional<std::string> value,
             std::string about)
    : TypedParameter(declared(std::move(key), Type::calls, std::move(value), std::move(about))) {
  call_kinds = std::move(kinds);
}

Calls Calls::with_arguments(Parameters shared) const {
  Calls copy = *this;
  copy.call_arguments = std::move(shared);
  return copy;
}

Calls Calls::as_one_list() const {
  Calls copy = *this;
  copy.is_one_list = true;
  return copy;
}

Parameters combine(Parameters own, const Parameters& shared) {
  for (const Parameter& parameter : shared) {
    if (std::ranges::find(own, parameter.name, &Parameter::name) == own.end()) {
      own.push_back(parameter);
    }
  }
  return own;
}

}  // namespace trellis
