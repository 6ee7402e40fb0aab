#include "analysis/selection.hpp"

#include <algorithm>

#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <trellis/expression.hpp>

#include "analysis/cell.hpp"
#include "analysis/study.hpp"

namespace trellis::analysis {
namespace {

KeyColumn column_named(const Results& results, std::string key) {
  auto known = results.parameter_keys();
  // An expression takes a name without a section for a variable's.
  if (constexpr std::string_view section = "variables.";
      key.starts_with(section) && std::find(known.begin(), known.end(), key) == known.end()) {
    key.erase(0, section.size());
  }
  known.emplace_back("status");
  require_known("parameter", key, known);
  if (key != "status") {
    return results.parameter(key);
  }
  KeyColumn column{key, false, {status_names.begin(), status_names.end()}};
  for (const Status status : results.statuses()) {
    column.codes.push_back(static_cast<std::uint32_t>(status));
  }
  return column;
}

/// Marks the values of `column` that `typed` spells, and tells whether there is one.
bool mark_value(const KeyColumn& column, std::string typed, std::vector<bool>& marks) {
  boost::trim_if(typed, [](char c) { return c == ' ' || c == '"'; });
  if (const auto number = parse_number(typed);
      number && std::count(column.values.begin(), column.values.end(), typed) == 0) {
    typed = number_text(*number);
  }
  // A value may be typed as a table for people shows it.
  for (const bool is_exact : {true, false}) {
    bool is_found = false;
    for (std::size_t code = 0; code < column.values.size(); ++code) {
      if (typed == (is_exact ? column.values[code] : short_numeral(column.values[code]))) {
        marks[code] = is_found = true;
      }
    }
    if (is_found) {
      return true;
    }
  }
  return false;
}

void keep_values(const KeyColumn& column, const std::string& list, std::vector<std::size_t>& rows) {
  std::vector<bool> is_kept(column.values.size());
  const bool is_one_value = mark_value(column, list, is_kept);
  for (const std::string_view item : split_outside(list, ",")) {
    if (!is_one_value && !mark_value(column, std::string(item), is_kept)) {
      auto values = column.values;
      std::erase(values, "");
      throw InputError(fmt::format("no run has {} = {}; it takes {}", column.key, item,
                                   abridged(fmt::format("{}", fmt::join(values, ", ")))));
    }
  }
  std::erase_if(rows, [&](std::size_t row) { return !is_kept[column.codes[row]]; });
}

void keep_matches(const Results& results, const Expression& expression,
                  std::vector<std::size_t>& rows) {
  std::vector<KeyColumn> columns;
  Partition cases(results.rows());
  for (const std::string& key : expression.names()) {
    cases.refine(columns.emplace_back(column_named(results, key)));
  }
  for (const std::string& word : expression.words()) {
    const auto takes_word = [&](const KeyColumn& column) {
      return std::any_of(column.values.begin(), column.values.end(),
                         [&](const std::string& value) { return boost::iequals(value, word); });
    };
    // A misspelt word after != would keep every run without a sign.
    if (!parse_number(word) && std::none_of(columns.begin(), columns.end(), takes_word)) {
      throw InputError(fmt::format("no run has the value '{}' there", word));
    }
  }
  std::vector<bool> holds;
  std::vector<std::string_view> operands(columns.size());
  for (const std::size_t row : cases.firsts()) {
    std::transform(columns.begin(), columns.end(), operands.begin(),
                   [&](const KeyColumn& column) { return std::string_view(column[row]); });
    holds.push_back(expression.holds(operands));
  }
  std::erase_if(rows, [&](std::size_t row) { return !holds[cases.group_of(row)]; });
}

}  // namespace

std::vector<std::size_t> select_rows(const Results& results,
                                     std::span<const std::string> conditions) {
  auto rows = indices(results.rows());
  if (rows.empty()) {
    throw InputError(
        fmt::format("these results are partial: none of the grid's {} has finished yet",
                    counted(results.planned_runs(), "run")));
  }
  for (const std::string& condition : conditions) {
    try {
      const std::size_t sign = condition.find_first_of("=<>!(");
      if (sign != std::string::npos && condition[sign] == '=' && condition[sign + 1] != '=') {
        keep_values(column_named(results, key_named(trim_spaces(condition.substr(0, sign)))),
                    condition.substr(sign + 1), rows);
      } else {
        keep_matches(results, Expression(condition, results.parameter_keys()), rows);
      }
      if (rows.empty()) {
        throw InputError("no run is left");
      }
    } catch (const InputError& error) {
      throw InputError(fmt::format("--where '{}': {}", condition, error.what()));
    }
  }
  return rows;
}

}  // namespace trellis::analysis
