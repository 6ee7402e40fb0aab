#include <iostream>

#include <fmt/format.h>

#include "cli/support/command.hpp"
#include "cli/support/console.hpp"
#include "runner/run.hpp"
#include "runner/wording.hpp"

namespace trellis::cli {
namespace {

Exit merge_shards(const Arguments& arguments) {
  exit_on_interruption();
  const runner::Paths shards(arguments.operands.begin(), arguments.operands.end());
  const auto merged = runner::merge(shards, arguments.get("output"), arguments.runner_options());
  std::cout << fmt::format("Merged {} into {}, digest {}\n", runner::count_text(merged.runs, "run"),
                           merged.file.string(), merged.digest);
  if (merged.failed_runs == 0) {
    return Exit::done;
  }
  throw std::runtime_error(runner::count_text(merged.failed_runs, "run") + " failed");
}

const Registration merge_command(
    "merge", {.operands = "-o OUT.h5 SHARD.h5...",
              .summary = "Join the shards of a grid into one results file",
              .most_operands = SIZE_MAX,
              .options = {{"output,o", "OUT.h5", "the results file to write", Option::required}},
              .run = merge_shards});

}  // namespace
}  // namespace trellis::cli
