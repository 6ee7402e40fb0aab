#pragma once

#include "runner/prediction.hpp"

namespace trellis::runner {

/// What a panel's networks answer for the rows of one split of their own data, which it reads
/// again.
///
/// There is an answer for each run and each of its rows. With `has_spread`, there is one for each
/// row instead, from the runs that have it in that split.
class SplitPrediction {
 public:
  SplitPrediction(const Results& results, const Panel& panel, const Registry& registry, Split split,
                  bool has_spread);
  SplitPrediction(const SplitPrediction&) = delete;
  SplitPrediction& operator=(const SplitPrediction&) = delete;

  /// It refers to this object.
  [[nodiscard]] analysis::OutputTable table() const;
  [[nodiscard]] const Words& warnings() const { return warnings_; }

 private:
  void add_row(const SplitDataset& source, Split split, std::uint32_t row);
  void add_actual_targets(analysis::OutputTable& table) const;

  const Results* results_;
  Schema schema_;
  Words warnings_;
  /// For each answer: its run's row in the results, unless runs are pooled; its row in the data's
  /// file, from 0; and its targets as `Rows` has them.
  std::vector<std::size_t> runs_;
  std::vector<std::size_t> file_rows_;
  std::vector<double> targets_;
  Answers answers_;
};

}  // namespace trellis::runner
