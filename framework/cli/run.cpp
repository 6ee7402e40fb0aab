#include <algorithm>
#include <iostream>

#include <fmt/format.h>

#include "analysis/summary.hpp"
#include "cli/support/interruption.hpp"
#include "cli/support/output_path.hpp"
#include "cli/support/sharding.hpp"
#include "cli/support/training.hpp"
#include "cli/support/wording.hpp"
#include "store/part_file.hpp"
#include "store/results.hpp"
#include "store/shards.hpp"

namespace trellis::cli {
namespace {

void declare_run(options::options_description& description) {
  declare_experiment_options(description);
  declare_threads(description);
  description.add_options()("dry-run", "check the grid and say what it would do; train nothing")(
      "shard", options::value<std::string>()->value_name("I/N"),
      "train only share I of N, counting from 0")(
      "reuse", options::value<std::vector<std::string>>()->value_name("FILE.h5"),
      "also take finished runs from this file; may be repeated")(
      "checkpoint-every", options::value<std::string>()->value_name("SECONDS"),
      "save unfinished runs this often (default: 60)");
}

std::vector<std::filesystem::path> files_to_reuse(const Arguments& arguments) {
  std::vector<std::filesystem::path> other_files;
  for (const std::string& name : arguments.get<std::vector<std::string>>("reuse")) {
    if (!exists(other_files.emplace_back(name)) && !exists(store::parts_folder(name))) {
      throw InputError(fmt::format("--reuse: {} does not exist", name));
    }
  }
  return other_files;
}

Exit report_failures(const Results& results) {
  const auto statuses = results.statuses();
  const std::size_t first = std::ranges::find(statuses, Status::failed) - statuses.begin();
  if (first == statuses.size()) {
    return Exit::done;
  }
  std::cerr << fmt::format("trellis: {} failed; the first is {}: {}\n",
                           count_text(std::ranges::count(statuses, Status::failed), "run"),
                           results.id(first), results.messages()[first]);
  return Exit::failed;
}

Exit run_grid(const Arguments& arguments) {
  exit_on_interruption();
  const Training training = given_training(arguments);
  const auto other_files = files_to_reuse(arguments);
  const auto shard = arguments.has("shard")
                         ? std::optional(store::Shard::parse(arguments.get("shard")))
                         : std::nullopt;
  auto output = default_results(
      arguments, shard ? fmt::format(".shard-{}-of-{}.h5", shard->index, shard->count) : ".h5");

  std::string digest;
  std::vector<std::string> varying_keys;
  {
    const Job job(given_experiment(arguments), arguments);
    const Manifest manifest =
        shard ? job.manifest(split_into_shards(job.plan(), shard->count)[shard->index],
                             {{"shard", shard->text()}})
              : job.manifest();
    output = output_path(arguments, manifest, output);
    const std::string description = job.describe() +
                                    (shard ? fmt::format("Shard {}: ", shard->text()) : "") +
                                    describe_size(manifest, job.plan());
    if (arguments.has("dry-run")) {
      std::cout << description << describe_reuse(store::ReusePlan(output, manifest, other_files));
      return Exit::done;
    }
    std::cerr << description;
    digest = fill_results(output, manifest, job.plan(), training, other_files);
    for (const KeyColumn& column : job.plan().grid().columns) {
      if (column.values.size() > 1) {
        varying_keys.push_back(column.key);
      }
    }
  }

  const Results results(output);
  if (!shard) {
    analysis::print_top_settings(results, std::move(varying_keys), std::cout);
  }
  std::cout << fmt::format("Results in {}, digest {}\n", output.string(), digest);
  return report_failures(results);
}

const Registration run_command({.name = "run",
                                .operands = "FILE.ini",
                                .summary = "Train the runs of a grid that are not stored yet",
                                .declare = declare_run,
                                .run = run_grid});

}  // namespace
}  // namespace trellis::cli
