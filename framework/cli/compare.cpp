#include "analysis/comparison_tables.hpp"
#include "analysis/race_verdict.hpp"
#include "cli/support/reading.hpp"

namespace trellis::cli {
namespace {

Exit run_compare(const Arguments& arguments) {
  const Results results(given_results(arguments));
  auto query = query_of(arguments, results, arguments.get("metric"));
  query.compared = arguments.has("by") ? arguments.get("by") : analysis::race_key(results);
  query.each = arguments.list("each");
  const auto target = parse_number(arguments.get("target"));
  if (arguments.has("target") && !target) {
    throw InputError("--target takes a number, not '" + arguments.get("target") + "'");
  }
  query.cost = arguments.get("in");
  if (arguments.has("in") && !target) {
    throw InputError("--in says what to count until a target; give that with --target");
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

const Registration compare_command(
    "compare",
    {.operands = "RESULTS.h5 --by KEY",
     .summary = "Tune each variant, then test which is better",
     .options = {{"by", "KEY", "the parameter whose values compete, such as optimizer.type"},
                 each_option,
                 {"metric", "NAME", "the metric to compare"},
                 {"target", "VALUE", "compare the epochs until the metric reaches this value"},
                 {"in", "UNIT", "with --target, count epochs, steps, evaluations or seconds"},
                 {"table", "NAME",
                  "print only this table: variants, pairs, ranks, tasks or profile"},
                 where_option,
                 output_option,
                 format_option},
     .run = run_compare});

}  // namespace
}  // namespace trellis::cli
