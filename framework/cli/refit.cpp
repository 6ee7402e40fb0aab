#include "runner/refit.hpp"

#include "cli/support/console.hpp"
#include "cli/support/outcome.hpp"
#include "cli/support/reading.hpp"

namespace trellis::cli {
namespace {

Exit run_refit(const Arguments& arguments) {
  exit_on_interruption();
  const Results results(given_results(arguments));
  const auto query = query_of(arguments, results, arguments.get("metric"));
  return print_outcome(runner::refit(results, query, arguments.runner_options()));
}

const Registration refit_command(
    "refit", {.operands = "RESULTS.h5",
              .summary = "Train the best setting on the training and validation rows together",
              .options = {{"output,o", "OUT.h5",
                           "the file to write (default: NAME.refit.h5, beside the results)"},
                          {"metric", "NAME", "the metric that chooses the best setting"},
                          where_option,
                          data_dir_option,
                          plugin_path_option,
                          threads_option},
              .run = run_refit});

}  // namespace
}  // namespace trellis::cli
