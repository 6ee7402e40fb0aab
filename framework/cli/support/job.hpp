#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "cli/support/command.hpp"
#include "engine/plan.hpp"
#include "records/manifest.hpp"

namespace trellis::cli {

/// One run of a grid alone, with its weights recorded every `every` epochs.
struct Replay {
  std::size_t run = 0;
  std::size_t every = 1;

  /// The one that made a file, if any did.
  static std::optional<Replay> of(const Attributes& attributes);
};

/// An experiment, checked and ready to train.
class Job {
 public:
  /// Throws a located InputError if anything in it is wrong.
  Job(Experiment experiment, const Arguments& arguments, std::optional<Replay> replay = {});

  [[nodiscard]] const Grid& grid() const { return grid_; }
  [[nodiscard]] const Plan& plan() const { return plan_; }

  /// The axes, the number of seeds, and a line on each dataset.
  [[nodiscard]] std::string describe() const;
  /// Of the whole grid, or of some runs with the attributes that say which.
  [[nodiscard]] Manifest manifest() const;
  [[nodiscard]] Manifest manifest(std::vector<std::size_t> runs, Attributes attributes) const;

 private:
  Experiment experiment_;
  std::optional<Replay> replay_;
  Registry registry_;
  DataCache data_;
  Grid grid_;
  Plan plan_;
};

/// The version, commit and compiler of this program, and this machine's CPU.
Attributes build_provenance();

/// `-o`, `--set` and `--plugin-path`, for the commands that take an experiment file.
void declare_experiment_options(options::options_description& description);
Experiment given_experiment(const Arguments& arguments);
/// `results/NAME` with `ending`.
std::filesystem::path default_results(const Arguments& arguments,
                                      const std::string& ending = ".h5");

}  // namespace trellis::cli
