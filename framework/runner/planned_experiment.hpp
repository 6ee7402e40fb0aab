#pragma once

#include "runner/options.hpp"
#include "runner/refit_grid.hpp"

namespace trellis::runner {

/// One run of a grid alone, with its weights recorded every `every` epochs.
struct Replay {
  std::size_t run = 0;
  std::size_t every = 1;

  /// The one that made a file, if any did.
  static std::optional<Replay> of(const Attributes& attributes);
};

/// An experiment, checked and ready to train.
class PlannedExperiment {
 public:
  /// Throws a located InputError if anything in it is wrong.
  PlannedExperiment(const std::filesystem::path& file, const Options& options);
  /// With both, the replay is of one of the refitted runs.
  PlannedExperiment(Experiment experiment, const Options& options, std::optional<Replay> replay,
                    std::optional<Refit> refit = {});

  [[nodiscard]] const Plan& plan() const { return plan_; }

  /// The axes, the number of seeds, and a line on each dataset.
  [[nodiscard]] std::string describe() const;
  /// Of these runs. For a shard, `attributes` say which it is.
  [[nodiscard]] Manifest manifest(std::vector<std::size_t> runs, Attributes attributes) const;

 private:
  Experiment experiment_;
  std::optional<Replay> replay_;
  std::optional<Refit> refit_;
  Registry registry_;
  DataCache data_;
  Grid grid_;
  Plan plan_;
};

/// The version, commit and compiler of this program, and this machine's CPU.
Attributes build_provenance();

}  // namespace trellis::runner
