#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include <trellis/text.hpp>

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
  /// Whether the `units` are outer folds, each with inner folds to choose by.
  bool is_nested = false;
};

inline constexpr std::string_view outer_fold_key = "dataset.fold";

/// Each run's outer fold, which is empty unless it is cross-validated in a nested way; nothing if
/// no run can be.
std::optional<KeyColumn> outer_folds(const Results& results);

/// Numbers the replicates of a results file, and knows which rows they share. Columns are read when
/// they are first needed.
class Replicates {
 public:
  explicit Replicates(const Results& results) : results_(&results) {}

  /// Runs of different settings that are in one group are a pair.
  const Partition& all() { return partitions().all; }
  /// One group unless the cross-validation is nested.
  const Partition& outer_folds() { return partitions().outer_folds; }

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
    Partition outer_folds;
  };

  const Partitions& partitions();
  /// One of the keys that split every dataset, where it applies.
  std::string_view split_word(const std::string& key, std::size_t run);
  std::optional<double> split_key(const std::string& key, std::size_t run) {
    return parse_number(split_word(key, run));
  }

  const Results* results_;
  std::optional<Partitions> partitions_;
  std::map<std::string, KeyColumn> columns_;
};

}  // namespace trellis::analysis
