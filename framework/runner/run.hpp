#pragma once

#include "runner/planned_experiment.hpp"

// Filling a results file. Bad input is an InputError, and no error loses a finished run.
namespace trellis::runner {

struct RunOutcome {
  std::filesystem::path file;
  std::string digest;
  /// The parameters that have several values.
  Words varying_keys;
};

struct MergeOutcome {
  std::filesystem::path file;
  std::string digest;
  std::size_t runs = 0;
  std::size_t failed_runs = 0;
};

/// Trains the runs of an INI file that are not stored yet, and resumes the unfinished ones.
RunOutcome run(const std::filesystem::path& experiment, const Options& options = {});
/// Checks the grid and says what `run` would do.
std::string dry_run(const std::filesystem::path& experiment, const Options& options = {});
MergeOutcome merge(const Paths& shards, const std::filesystem::path& output,
                   const Options& options = {});

/// A planned experiment with the file that it fills: what `run`, `replay` and `submit` share.
struct ResultsPlan {
  /// `source` is the file that the experiment came from. Throws an InputError if the output may not
  /// be written, or would be too large.
  ResultsPlan(const PlannedExperiment& planned, const std::filesystem::path& source,
              const Options& given,
              const std::optional<std::filesystem::path>& default_output = {});

  /// The number of runs and the size of their results, and what halving will do, as lines.
  [[nodiscard]] std::string describe_size() const;
  /// Trains what the file lacks and puts it in place. Returns its digest. With `prune_at`, every
  /// run ends as pruned at that epoch or step.
  std::string fill(std::int64_t prune_at = 0) const;

  const Plan* plan;
  const Options* options;
  Manifest manifest;
  std::filesystem::path output;
  double bytes;
};

/// Throws an InputError if the grid cannot be divided among jobs.
void check_can_be_sharded(const Grid& grid);

/// `train`, with the options' threads and listener. If it is cancelled, it calls `save` and throws.
void train_with(const Options& options, const Plan& plan, std::span<const std::size_t> runs,
                const Training& callbacks, const std::function<void()>& save);

}  // namespace trellis::runner
