#include "runner/run.hpp"

#include <iostream>

#include <fmt/format.h>

#include "analysis/summary.hpp"
#include "cli/support/command.hpp"
#include "cli/support/console.hpp"
#include "runner/wording.hpp"

namespace trellis::cli {
namespace {

Exit run_grid(const Arguments& arguments) {
  exit_on_interruption();
  const auto options = arguments.runner_options();
  if (arguments.has("dry-run")) {
    std::cout << dry_run(arguments.operands[0], options);
    return Exit::done;
  }
  const auto [file, digest, varying_keys] = run(arguments.operands[0], options);
  const Results results(file);
  if (!options.shard) {
    analysis::print_top_settings(results, varying_keys, std::cout);
  }
  std::cout << fmt::format("Results in {}, digest {}\n", file.string(), digest);

  const auto statuses = results.statuses();
  const std::size_t first = std::ranges::find(statuses, Status::failed) - statuses.begin();
  if (first == statuses.size()) {
    return Exit::done;
  }
  std::cerr << fmt::format("trellis: {} failed; the first is {}: {}\n",
                           runner::count_text(std::ranges::count(statuses, Status::failed), "run"),
                           results.id(first), results.messages()[first]);
  return Exit::failed;
}

const Registration run_command(
    "run",
    {.operands = "FILE.ini",
     .summary = "Train the runs of a grid that are not stored yet",
     .options = {results_option,
                 set_option,
                 plugin_path_option,
                 threads_option,
                 {"dry-run", "", "check the grid and say what it would do; train nothing"},
                 {"shard", "I/N", "train only shard I of N, counting from 0"},
                 {"reuse", "FILE.h5", "also take finished runs from this file; may be repeated",
                  Option::repeated},
                 {"checkpoint-every", "SECONDS", "save unfinished runs this often (default: 60)"}},
     .run = run_grid});

}  // namespace
}  // namespace trellis::cli
