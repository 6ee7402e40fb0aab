#include "runner/submit.hpp"

#include <fstream>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "runner/run.hpp"
#include "runner/sharding.hpp"
#include "runner/slurm.hpp"
#include "runner/wording.hpp"

namespace trellis::runner {
namespace {

namespace fs = std::filesystem;

// The scripts are fixed text. All that comes from the user reaches them as arguments.
constexpr std::string_view task_script = R"(#!/bin/sh
# Trains one shard. Arguments: FOLDER PREFIX SHARDS FIRST_SHARD COMMAND...
folder=$1 prefix=$2 shards=$3 shard=$(($4 + SLURM_ARRAY_TASK_ID))
shift 4
cd "$folder" || exit
exec "$@" --threads "$SLURM_CPUS_ON_NODE" --shard "$shard/$shards" -o "$prefix$shard-of-$shards.h5"
)";
constexpr std::string_view merge_script = R"(#!/bin/sh
# Joins the shards, and removes them if all went well. Arguments: PROGRAM OUTPUT PREFIX SHARDS
program=$1 output=$2 prefix=$3 shards=$4
set --
while [ $# -lt "$shards" ]; do set -- "$@" "$prefix$#-of-$shards.h5"; done
"$program" merge -o "$output" "$@" && rm -f "$@"
)";

/// The folder that holds a submission's scripts, logs and shards.
struct ShardFolder {
  fs::path path;
  /// How the paths of this grid's shards start.
  std::string prefix;
  std::size_t shards;

  /// The shards that were left by another grid or another number of jobs.
  [[nodiscard]] std::set<fs::path> other_shards() const {
    std::set<fs::path> files;
    for (fs::path file : fs::directory_iterator(path)) {
      if (file.extension() == ".parts") {
        file.replace_extension();
      }
      const bool is_ours = file.native().starts_with(prefix) &&
                           file.native().ends_with(fmt::format("-of-{}.h5", shards));
      if (file.extension() == ".h5" && !is_ours) {
        files.insert(file);
      }
    }
    return files;
  }

  /// The unfinished shards in arrays of at most `size`: by an array's first shard, its tasks.
  [[nodiscard]] auto unfinished(const PlannedExperiment& planned, std::size_t size) const {
    auto runs = split_into_shards(planned.plan(), shards);
    std::map<std::size_t, std::vector<std::size_t>> arrays;
    for (std::size_t index = 0; index < shards; ++index) {
      const fs::path file = fmt::format("{}{}-of-{}.h5", prefix, index, shards);
      const Attributes which{{"shard", store::Shard{index, shards}.text()}};
      if (!exists(file) || exists(store::parts_folder(file)) ||
          !store::ReusePlan(file, planned.manifest(std::move(runs[index]), which)).is_up_to_date) {
        arrays[index - index % size].push_back(index % size);
      }
    }
    return arrays;
  }

  /// The user's options may override the name and the log, but not `required`.
  [[nodiscard]] std::string submit(const Slurm& slurm, const std::string& kind,
                                   const std::string& log, Words required, std::string_view script,
                                   const Words& script_arguments) const {
    const fs::path script_file = path / (kind + ".sh");
    if (!(std::ofstream(script_file) << script << std::flush)) {
      throw std::runtime_error("cannot write " + script_file.string());
    }
    required.push_back(script_file);
    required.insert(required.end(), script_arguments.begin(), script_arguments.end());
    return slurm.submit(
        {"--job-name=trellis-" + kind, "--nodes=1", "--ntasks=1", log_option(path, log)}, required);
  }
};

fs::path program() { return installation_root() / "bin/trellis"; }

/// It takes finished runs from the results so far, and from other shards.
Words run_command(const fs::path& experiment, const Options& options, const fs::path& output,
                  std::set<fs::path> reused_files) {
  Words command{program(), "run", absolute(experiment)};
  for (const std::string& assignment : options.overrides) {
    command.push_back("--set=" + assignment);
  }
  for (const fs::path& folder : options.plugin_folders) {
    command.push_back("--plugin-path=" + folder.string());
  }
  if (exists(output) || exists(store::parts_folder(output))) {
    reused_files.insert(output);
  }
  for (const fs::path& file : reused_files) {
    command.push_back("--reuse=" + file.string());
  }
  return command;
}

}  // namespace

Submission submit(const fs::path& experiment, const SlurmOptions& cluster, const Options& options) {
  const Slurm slurm(cluster.sbatch_options, cluster.jobs);
  const auto at_once = cluster.at_once ? cluster.at_once : slurm.tasks_at_once();
  if (slurm.tasks_at_once() && slurm.tasks_at_once() != at_once) {
    throw InputError("--at-once and --array give different limits; keep one of them");
  }
  const PlannedExperiment planned(experiment, options);
  check_can_be_sharded(planned.plan().grid());
  const ResultsPlan results(planned, experiment, options);
  const fs::path output = absolute(results.output);
  // Canonical, so that its jobs are found in the queue however the output is spelled.
  const fs::path path = weakly_canonical(fs::path(output) += ".shards");
  if (const auto queued = exists(path) ? slurm.jobs_of(path) : std::set<std::string>();
      !queued.empty()) {
    throw InputError(
        fmt::format("jobs for {} are still queued or running, so nothing was submitted; wait for "
                    "them, or end them with `scancel {}`",
                    results.output.string(), fmt::join(queued, " ")));
  }
  options.listener->note(planned.describe() + results.describe_size());
  const store::ReusePlan reuse(results.output, results.manifest);
  options.listener->note(describe_reuse(reuse));
  if (reuse.is_up_to_date) {
    return {results.output};
  }

  const std::string grid = results.manifest.attributes.at("grid_hash").substr(0, 8);
  const ShardFolder folder{path, path / (grid + '-'),
                           std::min(cluster.jobs, reuse.index.distinct_runs())};
  const std::string shards = std::to_string(folder.shards);
  const auto arrays = folder.unfinished(planned, slurm.largest_array());
  create_directories(path);
  const Words command = run_command(experiment, options, output, folder.other_shards());
  Words jobs;
  for (const auto& [first, tasks] : arrays) {
    Words required{fmt::format("--array={}", fmt::join(tasks, ","))};
    required[0] += at_once ? fmt::format("%{}", *at_once) : "";
    if (at_once && !jobs.empty()) {  // Slurm's limit holds within one array
      required.push_back("--dependency=afterany:" + jobs.back());
    }
    Words arguments{fs::current_path(), folder.prefix, shards, std::to_string(first)};
    arguments.insert(arguments.end(), command.begin(), command.end());
    const auto log = fmt::format("%A-shard-{}%a.log", first > 0 ? fmt::format("{}+", first) : "");
    jobs.push_back(folder.submit(slurm, "task", log, required, task_script, arguments));
    if (cluster.queued) {
      cluster.queued(jobs.back(), tasks.size(), folder.shards);
    }
  }
  // It runs however the tasks end, so that its log names the shards that are missing.
  const Words after(jobs.empty() ? 0 : 1,
                    fmt::format("--dependency=afterany:{}", fmt::join(jobs, ":")));
  return {results.output, path,
          folder.submit(slurm, "merge", "%j-merge.log", after, merge_script,
                        {program(), output, folder.prefix, shards})};
}

}  // namespace trellis::runner
