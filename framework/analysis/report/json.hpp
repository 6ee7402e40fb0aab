#pragma once

#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/escape.hpp"

// The page's data is spelled piece by piece, so that each piece's size can be held to a budget.
namespace trellis::analysis::json {

/// Null unless it is finite.
inline std::string number(double value, int digits = 5) {
  return std::isfinite(value) ? fmt::format("{:.{}g}", value, digits) : "null";
}

/// The members are already spelled.
inline std::string array(const std::vector<std::string>& members) {
  return fmt::format("[{}]", fmt::join(members, ","));
}

template <class Range, class Spell>
std::string array(const Range& range, Spell spell) {
  std::vector<std::string> members;
  members.reserve(std::size(range));
  for (const auto& member : range) {
    members.push_back(spell(member));
  }
  return array(members);
}

inline std::string numbers(const std::vector<double>& values, int digits = 5) {
  return array(values, [digits](double value) { return number(value, digits); });
}

inline std::string flag(bool value) { return value ? "true" : "false"; }

using Fields = std::vector<std::pair<std::string, std::string>>;

inline std::string object(const Fields& fields) {
  std::string members =
      array(fields, [](const auto& field) { return json_text(field.first) + ':' + field.second; });
  members.front() = '{';
  members.back() = '}';
  return members;
}

}  // namespace trellis::analysis::json
