#include <algorithm>
#include <set>

#include "analysis/escape.hpp"
#include "cli/support/reading.hpp"

namespace trellis::cli {
namespace {

/// The targets whose classes were given as numbers, and not as text that looks like them.
std::set<std::string> numeric_classes(const Results& results) {
  const auto is_number = [](const std::string& label) {
    const auto value = parse_number(label);
    return value && number_text(*value) == label;
  };
  std::set<std::string> names;
  Words of_text;
  for (const StoredDataset& dataset : results.datasets()) {
    for (const Column& target : dataset.schema.targets) {
      if (!std::ranges::all_of(target.categories, is_number)) {
        of_text.push_back(target.name);
      } else if (!target.categories.empty()) {
        names.insert(target.name);
      }
    }
  }
  for (const auto& [name, bytes] : results.kept_tables()) {
    for (const BinaryColumn& column : BinaryTable(*bytes, {name}).columns) {
      if (!column.words.empty()) {
        of_text.push_back(column.name);
      }
    }
  }
  std::ranges::for_each(of_text, [&](const std::string& name) { names.erase(name); });
  return names;
}

/// The columns of data from memory whose 0 and 1 were given as false and true.
std::set<std::string> boolean_columns(const Results& results) {
  std::set<std::string> names;
  for (const auto& [name, bytes] : results.kept_tables()) {
    for (const BinaryColumn& column : BinaryTable(*bytes, {name}).columns) {
      if (column.holds_flags()) {
        names.insert(column.name);
      }
    }
  }
  return names;
}

Exit show_info(const Arguments& arguments) {
  const Results results(given_results(arguments));
  Attributes facts = results.attributes();
  facts["runs"] = std::to_string(results.rows());
  facts["unit"] = results.unit();
  facts["numeric_classes"] = analysis::json_text(numeric_classes(results));
  facts["boolean_columns"] = analysis::json_text(boolean_columns(results));

  const std::vector<std::pair<std::string_view, std::string_view>> rows(facts.begin(), facts.end());
  analysis::OutputTable table{rows.size()};
  table.add("name", [&](std::size_t row) { return rows[row].first; });
  table.add("value", [&](std::size_t row) { return rows[row].second; });
  write_tables(arguments, results, analysis::Format::json,
               [&](const analysis::TableOutput& output) { output.write(table); });
  return Exit::done;
}

const Registration info_command(
    "info", {.operands = "RESULTS.h5",
             .summary = "Show a results file's experiment, digest, size and provenance",
             .options = {output_option, format_option},
             .run = show_info});

}  // namespace
}  // namespace trellis::cli
