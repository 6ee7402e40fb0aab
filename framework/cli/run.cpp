#include "runner/run.hpp"

#include <iostream>

#include <fmt/format.h>

#include "cli/support/command.hpp"
#include "cli/support/console.hpp"
#include "cli/support/outcome.hpp"

namespace trellis::cli {
namespace {

/// The experiment that a command line means, and the tables from memory that it may read.
struct GivenExperiment {
  explicit GivenExperiment(const Arguments& arguments)
      : name(arguments.operands[0]), options(arguments.runner_options()) {
    for (const std::filesystem::path path : arguments.all("data")) {
      SharedBytes bytes = map_binary_table(path);
      if (!bytes || path.extension() != ".table") {
        throw InputError(fmt::format("--data: {} is not a binary .table file", path.string()));
      }
      tables.push_back(hold_table(path.filename(), std::move(bytes)));
    }
    if (arguments.has("again")) {
      const Results stored(name);
      if (stored.attributes().contains("replay_run") ||
          stored.attributes().contains("refit_cells")) {
        throw InputError(fmt::format(
            "{} was made from other results; run those again, and then replay or refit them",
            name.string()));
      }
      for (const auto& entry : stored.kept_tables()) {
        tables.push_back(entry.second);
      }
      options.experiment = experiment_of(stored.attributes());
      for (const std::string& assignment : options.overrides) {
        std::erase(options.experiment->overrides, assignment);
        options.experiment->overrides.push_back(assignment);
      }
      options.output = options.output.value_or(name);
      name = options.experiment->file;
    } else if (name == "-") {
      options.experiment = read_experiment("/dev/stdin", options.overrides);
      options.experiment->file = name = "stdin";
    }
  }

  std::filesystem::path name;
  runner::Options options;
  std::vector<SharedBytes> tables;
};

Exit run_grid(const Arguments& arguments) {
  exit_on_interruption();
  const GivenExperiment given(arguments);
  const runner::Options& options = given.options;
  if (arguments.has("dry-run")) {
    std::cout << dry_run(given.name, options);
    return Exit::done;
  }
  return print_outcome(run(given.name, options), !options.shard);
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
                 {"again", "",
                  "the file is a results file: run its experiment again, with its data"},
                 {"data", "NAME.table",
                  "let the experiment read this binary table as NAME.table, and keep it in the "
                  "results; may be repeated",
                  Option::repeated},
                 {"shard", "I/N", "train only shard I of N, counting from 0"},
                 {"reuse", "FILE.h5", "also take finished runs from this file; may be repeated",
                  Option::repeated},
                 {"checkpoint-every", "SECONDS", "save unfinished runs this often (default: 60)"}},
     .run = run_grid});

}  // namespace
}  // namespace trellis::cli
