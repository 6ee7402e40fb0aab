#include "runner/race.hpp"

#include <iostream>

#include <fmt/format.h>

#include "analysis/race_verdict.hpp"
#include "cli/support/console.hpp"
#include "cli/support/outcome.hpp"
#include "cli/support/reading.hpp"

namespace trellis::cli {
namespace {

Exit run_race(const Arguments& arguments) {
  std::optional<analysis::RaceTable> only;
  if (arguments.has("table")) {
    only = static_cast<analysis::RaceTable>(arguments.word("table", analysis::race_table_names));
  }
  const analysis::TableOutput output = standard_output(
      static_cast<analysis::Format>(arguments.word("format", analysis::format_names)));
  exit_on_interruption();
  const runner::Race asked{
      .entrant = arguments.operands[0],
      .against = arguments.all("against"),
      .suite = arguments.has("suite") ? std::optional(arguments.get("suite")) : std::nullopt,
      .is_quick = arguments.has("quick")};
  const auto file = race(asked, arguments.runner_options());
  const Results results(file);
  std::cerr << fmt::format("Results in {}\n\n", file.string());
  analysis::write_race(results, only, output);
  return report_failed_runs(results);
}

const Registration race_command(
    "race",
    {.operands = "CALL",
     .summary = "Race an optimizer, transform, activation or layer against the usual ones",
     .options = {{"against", "CALLS",
                  "its rivals, such as 'adam sgd(momentum=0.9)'; may be repeated",
                  Option::repeated},
                 {"suite", "DIR", "race on the INI files of this folder, one for each task"},
                 {"quick", "", "train each task for a quarter of its length"},
                 {"output,o", "OUT.h5", "the results file (default: results/race-NAME.h5)"},
                 {"table", "NAME", "print only this table: tasks, profile or rivals"},
                 {"format", "FORMAT", "text, csv, json, markdown or latex", Option::once, "text"},
                 {"set", "SECTION.KEY=VALUE", "override a key of every task; may be repeated",
                  Option::repeated},
                 plugin_path_option,
                 threads_option},
     .run = run_race});

}  // namespace
}  // namespace trellis::cli
