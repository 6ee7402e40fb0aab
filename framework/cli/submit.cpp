#include <fstream>
#include <iostream>
#include <limits>
#include <map>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/support/output_path.hpp"
#include "cli/support/sharding.hpp"
#include "cli/support/slurm.hpp"
#include "cli/support/training.hpp"
#include "cli/support/wording.hpp"
#include "store/part_file.hpp"
#include "store/shards.hpp"

namespace trellis::cli {
namespace {

namespace fs = std::filesystem;
using Line = std::vector<std::string>;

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

/// Canonical, so that its jobs are found in the queue however the output is spelled.
fs::path shards_folder(fs::path output) { return weakly_canonical(absolute(output += ".shards")); }

class Submission {
 public:
  Submission(const Arguments& arguments, const fs::path& output, const Slurm& slurm,
             const Manifest& whole, std::size_t jobs)
      : arguments_(&arguments),
        slurm_(&slurm),
        output_(absolute(output)),
        folder_(shards_folder(output_)),
        prefix_(folder_ / (whole.attributes.at("grid_hash").substr(0, 8) + '-')),
        jobs_(jobs) {}

  [[nodiscard]] fs::path shard_file(std::size_t index) const {
    return fmt::format("{}{}-of-{}.h5", prefix_, index, jobs_);
  }

  /// Submits as many arrays as the cluster's limit on their size calls for. Returns their numbers.
  [[nodiscard]] Line submit_tasks(const std::vector<std::size_t>& shards,
                                  std::optional<std::size_t> at_once) const {
    const std::size_t size = slurm_->largest_array();
    std::map<std::size_t, std::vector<std::size_t>> arrays;
    for (const std::size_t shard : shards) {
      arrays[shard - shard % size].push_back(shard % size);
    }
    create_directories(folder_);
    Line jobs;
    for (const auto& [first, tasks] : arrays) {
      Line required{fmt::format("--array={}", fmt::join(tasks, ","))};
      required[0] += at_once ? fmt::format("%{}", *at_once) : "";
      if (at_once && !jobs.empty()) {  // Slurm's limit holds within one array
        required.push_back("--dependency=afterany:" + jobs.back());
      }
      const auto log = fmt::format("%A-shard-{}%a.log", first > 0 ? fmt::format("{}+", first) : "");
      jobs.push_back(submit("task", log, required, task_script, task_arguments(first)));
      std::cout << fmt::format("Job {} trains {} of {}\n", jobs.back(), tasks.size(),
                               count_text(jobs_, "shard"));
    }
    return jobs;
  }

  /// It runs however the tasks end, so that its log names the shards that are missing.
  [[nodiscard]] std::string submit_merge(const Line& tasks) const {
    const std::string dependency = fmt::format("--dependency=afterany:{}", fmt::join(tasks, ":"));
    return submit("merge", "%j-merge.log", tasks.empty() ? Line{} : Line{dependency}, merge_script,
                  {program(), output_, prefix_, std::to_string(jobs_)});
  }

 private:
  static std::string program() { return installation_root() / "bin/trellis"; }

  [[nodiscard]] Line task_arguments(std::size_t first_shard) const {
    Line line{fs::current_path(),
              prefix_,
              std::to_string(jobs_),
              std::to_string(first_shard),
              program(),
              "run",
              fs::absolute(arguments_->operands[0])};
    for (const std::string option : {"set", "plugin-path"}) {
      for (const std::string& value : arguments_->get<Line>(option)) {
        line.push_back(fmt::format("--{}={}", option, value));
      }
    }
    for (const fs::path& lender : other_files()) {
      line.push_back("--reuse=" + lender.string());
    }
    return line;
  }

  /// The results so far, and shards that were left by another grid or another number of jobs.
  [[nodiscard]] std::set<fs::path> other_files() const {
    std::set<fs::path> files;
    for (fs::path file : fs::directory_iterator(folder_)) {
      if (file.extension() == ".parts") {
        file.replace_extension();
      }
      const bool is_ours = file.native().starts_with(prefix_) &&
                           file.native().ends_with(fmt::format("-of-{}.h5", jobs_));
      if (file.extension() == ".h5" && !is_ours) {
        files.insert(file);
      }
    }
    if (exists(output_) || exists(store::parts_folder(output_))) {
      files.insert(output_);
    }
    return files;
  }

  /// The user's options may override the name and the log, but not `required`.
  [[nodiscard]] std::string submit(const std::string& kind, const std::string& log, Line required,
                                   std::string_view script, const Line& script_arguments) const {
    const fs::path script_file = folder_ / (kind + ".sh");
    if (!(std::ofstream(script_file) << script << std::flush)) {
      throw std::runtime_error("cannot write " + script_file.string());
    }
    required.push_back(script_file);
    required.insert(required.end(), script_arguments.begin(), script_arguments.end());
    return slurm_->submit(
        {"--job-name=trellis-" + kind, "--nodes=1", "--ntasks=1", log_option(folder_, log)},
        required);
  }

  const Arguments* arguments_;
  const Slurm* slurm_;
  fs::path output_;
  fs::path folder_;
  std::string prefix_;
  std::size_t jobs_;
};

void declare_submit(options::options_description& description) {
  description.add_options()("jobs", options::value<std::string>()->value_name("N")->required(),
                            "split the grid into N tasks of a job array")(
      "at-once", options::value<std::string>()->value_name("N"), "run at most N tasks at a time");
  declare_experiment_options(description);
}

Exit submit_grid(const Arguments& arguments) {
  const std::size_t most_jobs = arguments.count("jobs", store::most_shards).value_or(1);
  if (arguments.operands.size() > 1 && !arguments.operands[1].starts_with('-')) {
    throw InputError(fmt::format("'{}' is not an option for sbatch; submit takes one experiment",
                                 arguments.operands[1]));
  }
  const Slurm slurm(std::span(arguments.operands).subspan(1), most_jobs);
  const auto at_once =
      arguments.has("at-once") ? arguments.count("at-once") : slurm.tasks_at_once();
  if (slurm.tasks_at_once() && slurm.tasks_at_once() != at_once) {
    throw InputError("--at-once and --array give different limits; keep one of them");
  }
  const Job job(given_experiment(arguments), arguments);
  const Manifest whole = job.manifest();
  const auto output = output_path(arguments, whole, default_results(arguments));
  const fs::path folder = shards_folder(output);
  if (const auto queued = exists(folder) ? slurm.jobs_of(folder) : std::set<std::string>();
      !queued.empty()) {
    throw InputError(fmt::format(
        "jobs for {} are under way, so nothing was submitted; wait for them, or end them with "
        "`scancel {}`",
        output.string(), fmt::join(queued, " ")));
  }
  std::cerr << job.describe() << describe_size(whole, job.plan());
  const store::ReusePlan reuse(output, whole);
  std::cerr << describe_reuse(reuse);
  if (reuse.is_up_to_date) {
    std::cout << fmt::format("{} is up to date; nothing was submitted\n", output.string());
    return Exit::done;
  }

  const std::size_t jobs = std::min(most_jobs, reuse.index.distinct_runs());
  const Submission submission(arguments, output, slurm, whole, jobs);
  auto shards = split_into_shards(job.plan(), jobs);
  std::vector<std::size_t> unfinished;
  for (std::size_t index = 0; index < jobs; ++index) {
    const fs::path file = submission.shard_file(index);
    const Attributes which{{"shard", store::Shard{index, jobs}.text()}};
    if (!exists(file) || exists(store::parts_folder(file)) ||
        !store::ReusePlan(file, job.manifest(std::move(shards[index]), which)).is_up_to_date) {
      unfinished.push_back(index);
    }
  }

  const Line tasks = submission.submit_tasks(unfinished, at_once);
  std::cout << fmt::format("Job {} merges the shards into {}\nLogs are in {}\n",
                           submission.submit_merge(tasks), output.string(),
                           proximate(folder).string());
  return Exit::done;
}

const Registration submit_command({.name = "submit",
                                   .operands = "FILE.ini --jobs N [-- SBATCH-OPTIONS]",
                                   .summary = "Train what a grid lacks on Slurm, then merge it",
                                   .most_operands = std::numeric_limits<std::size_t>::max(),
                                   .declare = declare_submit,
                                   .run = submit_grid});

}  // namespace
}  // namespace trellis::cli
