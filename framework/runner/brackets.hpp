#pragma once

#include "analysis/partition.hpp"
#include "analysis/scores.hpp"

namespace trellis::runner {

/// Who competes with whom in successive halving, and who is still in.
///
/// A bracket is the settings of one variant on one problem, in one outer fold. Rungs are numbered
/// back from the end: at rung k, a run has had 1 / factor^k of its length.
class Brackets {
 public:
  /// The manifest holds every run of a grid that is halved, and must outlive it.
  explicit Brackets(const Manifest& manifest);

  /// The first rung of the largest bracket; 0 if there is nothing to prune.
  [[nodiscard]] std::size_t first_rung() const;
  /// The epoch or step at which a run is at `rung`.
  [[nodiscard]] std::int64_t tick(std::size_t run, std::size_t rung) const;
  /// What a run is judged by.
  [[nodiscard]] const Metric& metric(std::size_t run) const;

  /// The runs that are still in, and of those the ones that are judged at `rung`.
  [[nodiscard]] std::vector<std::size_t> runs_left() const;
  [[nodiscard]] std::vector<std::size_t> runs_at(std::size_t rung) const;
  /// Keeps the best settings of each bracket, by each run's value of its `metric`.
  void prune(std::size_t rung, analysis::Scores scores);

  /// A line for each size of bracket that says how it shrinks, before any is pruned.
  [[nodiscard]] std::string describe() const;

 private:
  struct Bracket {
    /// Those that are still in.
    std::vector<std::size_t> settings;
    std::size_t first_rung = 0;
  };

  [[nodiscard]] std::vector<std::size_t> runs_of(std::size_t setting) const;
  [[nodiscard]] std::size_t first_run_of(std::size_t setting) const;
  [[nodiscard]] std::int64_t longest(const Bracket& bracket) const;
  [[nodiscard]] std::string describe(const Bracket& bracket) const;

  const Manifest* manifest_;
  std::size_t factor_;
  /// The column `dataset.folds`, or null.
  const KeyColumn* folds_;
  /// The cells of each setting.
  analysis::Groups settings_;
  std::vector<Bracket> brackets_;
};

}  // namespace trellis::runner
