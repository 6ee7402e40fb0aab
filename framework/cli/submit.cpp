#include "runner/submit.hpp"

#include <iostream>

#include <fmt/format.h>

#include "cli/support/command.hpp"
#include "runner/wording.hpp"

namespace trellis::cli {
namespace {

void print_array(const std::string& job, std::size_t tasks, std::size_t shards) {
  std::cout << fmt::format("Job {} trains {} of {}\n", job, tasks,
                           runner::count_text(shards, "shard"));
}

Exit submit_grid(const Arguments& arguments) {
  const Words& operands = arguments.operands;
  const runner::SlurmOptions cluster{arguments.count("jobs", store::most_shards).value_or(1),
                                     arguments.count("at-once"),
                                     {operands.begin() + 1, operands.end()},
                                     print_array};
  if (operands.size() > 1 && !operands[1].starts_with('-')) {
    throw InputError(
        fmt::format("'{}' is not an option for sbatch; submit takes one experiment", operands[1]));
  }
  const auto [output, logs, merge_job] = submit(operands[0], cluster, arguments.runner_options());
  if (merge_job.empty()) {
    std::cout << fmt::format("{} is up to date; nothing was submitted\n", output.string());
  } else {
    std::cout << fmt::format("Job {} merges the shards into {}\nLogs are in {}\n", merge_job,
                             output.string(), proximate(logs).string());
  }
  return Exit::done;
}

const Registration submit_command(
    "submit",
    {.operands = "FILE.ini --jobs N [-- SBATCH-OPTIONS]",
     .summary = "Train a grid's missing runs on Slurm, then merge the shards",
     .most_operands = SIZE_MAX,
     .options = {{"jobs", "N", "split the grid into N tasks of a job array", Option::required},
                 {"at-once", "N", "run at most N tasks at a time"},
                 results_option,
                 set_option,
                 plugin_path_option},
     .run = submit_grid});

}  // namespace
}  // namespace trellis::cli
