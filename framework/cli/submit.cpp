#include <fstream>
#include <iostream>
#include <limits>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/support/slurm.hpp"
#include "cli/support/training.hpp"
#include "cli/support/wording.hpp"
#include "store/part.hpp"
#include "store/shards.hpp"

namespace trellis::cli {
namespace {

namespace fs = std::filesystem;
using Line = std::vector<std::string>;

// The scripts are fixed text. All that comes from the user reaches them as arguments.
constexpr std::string_view task_script = R"(#!/bin/sh
# Trains one shard. Arguments: FOLDER PREFIX SHARDS COMMAND...
folder=$1 prefix=$2 shards=$3 shard=$SLURM_ARRAY_TASK_ID
shift 3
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

class Submission {
 public:
  Submission(const Arguments& arguments, const store::Manifest& whole, std::size_t jobs)
      : arguments_(&arguments),
        output_(absolute(given_output(arguments))),
        folder_(fs::path(output_) += ".shards"),
        prefix_(folder_ / (whole.attributes.at("grid_hash").substr(0, 8) + '-')),
        jobs_(jobs) {}

  [[nodiscard]] const fs::path& folder() const { return folder_; }

  [[nodiscard]] fs::path shard_file(std::size_t index) const {
    return fmt::format("{}{}-of-{}.h5", prefix_, index, jobs_);
  }

  /// Returns the number of the job.
  [[nodiscard]] std::string submit_tasks(const std::vector<std::size_t>& shards) const {
    Line line{fs::current_path(), prefix_, std::to_string(jobs_),
              program(),          "run",   fs::absolute(arguments_->operands[0])};
    for (const std::string option : {"set", "plugin-path"}) {
      for (const std::string& value : arguments_->get<Line>(option)) {
        line.push_back(fmt::format("--{}={}", option, value));
      }
    }
    for (const fs::path& lender : lenders()) {
      line.push_back("--reuse=" + lender.string());
    }
    return submit("task", "%A-shard-%a.log", {fmt::format("--array={}", fmt::join(shards, ","))},
                  task_script, line);
  }

  /// It runs however the tasks end, so that its log names the shards that are missing.
  [[nodiscard]] std::string submit_merge(const std::string& tasks) const {
    return submit("merge", "%j-merge.log",
                  tasks.empty() ? Line{} : Line{"--dependency=afterany:" + tasks}, merge_script,
                  {program(), output_, prefix_, std::to_string(jobs_)});
  }

 private:
  static std::string program() { return installation_root() / "bin/trellis"; }

  /// The results so far, and shards that were left by another grid or another number of jobs.
  [[nodiscard]] std::set<fs::path> lenders() const {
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
  [[nodiscard]] std::string submit(const std::string& kind, const std::string& log,
                                   const Line& required, std::string_view script,
                                   const Line& script_arguments) const {
    const fs::path script_file = folder_ / (kind + ".sh");
    if (!(std::ofstream(script_file) << script << std::flush)) {
      throw std::runtime_error("cannot write " + script_file.string());
    }
    Line line{"--job-name=trellis-" + kind, "--nodes=1", "--ntasks=1", log_option(folder_, log)};
    line.insert(line.end(), arguments_->operands.begin() + 1, arguments_->operands.end());
    line.insert(line.end(), required.begin(), required.end());
    line.push_back(script_file);
    line.insert(line.end(), script_arguments.begin(), script_arguments.end());
    return sbatch(std::move(line));
  }

  const Arguments* arguments_;
  fs::path output_;
  fs::path folder_;
  std::string prefix_;
  std::size_t jobs_;
};

void declare_submit(options::options_description& description) {
  description.add_options()("jobs", options::value<std::string>()->value_name("N")->required(),
                            "split the grid into N tasks of a job array");
  declare_experiment_options(description);
}

Exit submit_grid(const Arguments& arguments) {
  const std::size_t most_jobs = arguments.count("jobs", store::most_shards).value_or(1);
  if (arguments.operands.size() > 1 && !arguments.operands[1].starts_with('-')) {
    throw InputError(fmt::format("'{}' is not an option for sbatch; submit takes one experiment",
                                 arguments.operands[1]));
  }
  const auto output = given_output(arguments);
  const Job job(given_experiment(arguments), arguments);
  const store::Manifest whole = job.manifest();
  std::cerr << job.describe() << describe_size(whole, job.plan());
  const store::Survey survey = store::survey(output, whole, {});
  std::cerr << describe_survey(survey);
  if (survey.is_up_to_date) {
    std::cout << fmt::format("{} is up to date; nothing was submitted\n", output.string());
    return Exit::done;
  }

  const std::size_t jobs = std::min(most_jobs, survey.runs);
  const Submission submission(arguments, whole, jobs);
  auto shards = store::split_into_shards(job.plan(), jobs);
  std::vector<std::size_t> unfinished;
  for (std::size_t index = 0; index < jobs; ++index) {
    const fs::path file = submission.shard_file(index);
    const store::Attributes which{{"shard", store::Shard{index, jobs}.text()}};
    if (!exists(file) || exists(store::parts_folder(file)) ||
        !store::survey(file, job.manifest(std::move(shards[index]), which), {}).is_up_to_date) {
      unfinished.push_back(index);
    }
  }

  create_directories(submission.folder());
  std::string tasks;
  if (!unfinished.empty()) {
    tasks = submission.submit_tasks(unfinished);
    std::cout << fmt::format("Job {} trains {} of {}\n", tasks, unfinished.size(),
                             count_text(jobs, "shard"));
  }
  std::cout << fmt::format("Job {} merges the shards into {}\nLogs are in {}\n",
                           submission.submit_merge(tasks), output.string(),
                           proximate(submission.folder()).string());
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
