#include "analysis/summary.hpp"

#include "cli/support/reading.hpp"

namespace trellis::cli {
namespace {

Exit run_summary(const Arguments& arguments) {
  const Results results(given_results(arguments));
  const Words metrics = arguments.list("metric");
  auto query = query_of(arguments, results, metrics.empty() ? "" : metrics.front());
  query.pooled_by = arguments.list("by");
  query.each = arguments.list("each");
  const analysis::SummaryOptions chosen{
      .beside = {metrics.begin() + (metrics.empty() ? 0 : 1), metrics.end()},
      .top = arguments.count("top")};
  write_tables(arguments, results, analysis::Format::text,
               [&](const auto& output) { write_summary(results, query, chosen, output); });
  return Exit::done;
}

const Registration summary_command(
    "summary",
    {.operands = "RESULTS.h5",
     .summary = "Rank the settings, each over its seeds",
     .options = {{"metric", "NAME",
                  "rank by the first of these metrics, and show the others beside it",
                  Option::repeated},
                 {"by", "KEY",
                  "pool the runs that have the same value of this parameter; may be repeated",
                  Option::repeated},
                 each_option,
                 {"top", "N", "show the N best settings of each dataset"},
                 where_option,
                 output_option,
                 format_option},
     .run = run_summary});

}  // namespace
}  // namespace trellis::cli
