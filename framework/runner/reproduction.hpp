#pragma once

#include "runner/planned_experiment.hpp"
#include "store/results.hpp"
#include "store/run_index.hpp"

// Training stored runs again, and explaining a difference.
namespace trellis::runner {

/// What reading every run of a file shows.
struct Audit {
  /// Throws if the runs are sound but do not give the file's digest.
  explicit Audit(const Results& file);

  /// The first row of each run that did not fail.
  std::vector<std::size_t> rows;
  store::ReuseCounts counts;
  /// The rows of the damaged runs that `counts` describes.
  std::vector<std::size_t> damaged_rows;
};

struct Reproduction {
  std::size_t trained = 0;
  /// By row, how the runs that came out otherwise differ.
  std::map<std::size_t, std::string> differences;
  /// What has changed since the file was made: code, build and parameters.
  Words changes;
  /// Of a replay: the file that it wrote, and its message if the run failed.
  std::filesystem::path file;
  std::optional<std::string> failure;
};

/// The experiment that made `file`, a replay of one of its runs, or another `refit` of it.
PlannedExperiment plan_again(const Results& file, const Options& options,
                             const std::optional<Replay>& replay,
                             const std::optional<Refit>& refit = {});
/// Throws unless `run` of the plan reads the data that `row` of the file was trained on.
void require_same_data(const Results& file, std::size_t row, const Plan& plan, std::size_t run);

/// Trains `sample` runs again, spread over the grid, and the damaged ones to show what changed.
Reproduction verify(const Results& file, const Audit& audit, std::size_t sample,
                    const Options& options = {});
/// Trains a row again into a file of its own, recording its weights every `every` epochs.
Reproduction replay(const Results& file, std::size_t row, std::size_t every,
                    const Options& options = {});

}  // namespace trellis::runner
