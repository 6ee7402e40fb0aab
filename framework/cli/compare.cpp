#include "analysis/comparison_tables.hpp"
#include "cli/support/output.hpp"
#include "cli/support/reading.hpp"

namespace trellis::cli {
namespace {

void declare_compare(options::options_description& description) {
  description.add_options()("by", options::value<std::string>()->value_name("KEY"),
                            "the parameter whose values compete, such as optimizer.type")(
      "metric", options::value<std::string>()->value_name("NAME"), "the metric to compare")(
      "target", options::value<std::string>()->value_name("VALUE"),
      "compare the epochs until the metric reaches this value")(
      "table", options::value<std::string>()->value_name("NAME"),
      "only one table: variants, pairs or ranks");
  declare_where(description);
  declare_output(description);
  declare_format(description);
}

Exit run_compare(const Arguments& arguments) {
  const Results results(given_results(arguments));
  auto query = query_of(arguments, results, arguments.get("metric"));
  query.compared = arguments.get("by");
  const auto target = parse_number(arguments.get("target"));
  if (arguments.has("target") && !target) {
    throw InputError("--target takes a number, not '" + arguments.get("target") + "'");
  }
  std::optional<analysis::ComparisonTable> only;
  if (arguments.has("table")) {
    only = static_cast<analysis::ComparisonTable>(
        arguments.word("table", analysis::comparison_table_names));
  }
  write_tables(arguments, results, analysis::Format::text,
               [&](const auto& output) { write_comparison(results, query, target, only, output); });
  return Exit::done;
}

const Registration compare_command({.name = "compare",
                                    .operands = "RESULTS.h5 --by KEY",
                                    .summary = "Tune each variant, then test which is better",
                                    .declare = declare_compare,
                                    .run = run_compare});

}  // namespace
}  // namespace trellis::cli
