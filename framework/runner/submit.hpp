#pragma once

#include "runner/options.hpp"

namespace trellis::runner {

struct SlurmOptions {
  /// The most shards, each of which is a task of a job array, and how many run at a time.
  std::size_t jobs = 1;
  std::optional<std::size_t> at_once;
  Words sbatch_options;
  /// Hears of each array as soon as it is queued, since a later one may be refused.
  std::function<void(const std::string& job, std::size_t tasks, std::size_t shards)> queued;
};

struct Submission {
  std::filesystem::path output;
  std::filesystem::path log_folder;
  /// Empty if the output is up to date, so that nothing was submitted.
  std::string merge_job;
};

/// Queues the shards of a grid that are not finished, and a job that merges them all.
Submission submit(const std::filesystem::path& experiment, const SlurmOptions& cluster,
                  const Options& options = {});

}  // namespace trellis::runner
