#include "analysis/summary.hpp"

#include "cli/support/output.hpp"
#include "cli/support/reading.hpp"

namespace trellis::cli {
namespace {

void declare_summary(options::options_description& description) {
  description.add_options()("metric",
                            options::value<std::vector<std::string>>()->value_name("NAME"),
                            "rank by this metric; further ones are shown beside it")(
      "by", options::value<std::vector<std::string>>()->value_name("KEY"),
      "pool the runs that agree in this parameter; may be repeated")(
      "top", options::value<std::string>()->value_name("N"),
      "show the N best settings of each dataset");
  declare_where(description);
  declare_output(description);
  declare_format(description);
}

Exit run_summary(const Arguments& arguments) {
  const Results results(given_results(arguments));
  const Words metrics = arguments.list("metric");
  auto query = query_of(arguments, results, metrics.empty() ? "" : metrics.front());
  query.pooled_by = arguments.list("by");
  const analysis::SummaryOptions chosen{
      .beside = {metrics.begin() + (metrics.empty() ? 0 : 1), metrics.end()},
      .top = arguments.count("top")};
  write_tables(arguments, results, analysis::Format::text,
               [&](const auto& output) { write_summary(results, query, chosen, output); });
  return Exit::done;
}

const Registration summary_command({.name = "summary",
                                    .operands = "RESULTS.h5",
                                    .summary = "Rank the settings, each over its seeds",
                                    .declare = declare_summary,
                                    .run = run_summary});

}  // namespace
}  // namespace trellis::cli
