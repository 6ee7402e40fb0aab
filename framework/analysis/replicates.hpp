#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "analysis/partition.hpp"
#include "analysis/scores.hpp"

namespace trellis::analysis {

/// How the replicates of a setting depend on each other, in the rows on which a metric is measured.
struct Dependence {
  enum class Rows {
    fresh,      ///< every seed generates its own
    fixed,      ///< every seed has the same, so a result is about those rows alone
    resampled,  ///< replicates draw them from one pool, and a test must allow for that
  };

  Rows rows = Rows::fresh;
  /// The runs that a test counts as one observation, such as the folds of one generated dataset.
  const Partition* units = nullptr;
  Overlap overlap;
  /// Whether one replicate's validation rows may be another's test rows.
  bool mixes_splits = false;
  bool is_cross_validated = false;
};

/// Numbers the replicates of a results file, and knows which rows they share. Columns are read when
/// they are first needed.
class Replicates {
 public:
  explicit Replicates(const Results& results) : results_(&results) {}

  /// Runs of different settings that are in one group are a pair.
  const Partition& all() { return partitions().all; }

  /// Of the runs of one setting, for a metric that is measured on `split`.
  Dependence dependence(std::span<const std::size_t> runs, std::optional<Split> split);

  /// The 95% interval of the median of those runs' scores.
  Interval median_interval(const Scores& scores, std::span<const std::size_t> runs);

 private:
  struct Partitions {
    Partition seeds;
    /// By fold, window or a dataset's own replicate key.
    Partition folds;
    /// By both. Other replicate keys repeat a run on the same rows.
    Partition splits;
    Partition all;
  };

  const Partitions& partitions();
  /// One of the keys that split every dataset, where it applies.
  std::optional<double> split_key(const std::string& key, std::size_t run);

  const Results* results_;
  std::optional<Partitions> partitions_;
  std::map<std::string, KeyColumn> columns_;
};

}  // namespace trellis::analysis
