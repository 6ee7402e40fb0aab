#pragma once

#include <string>
#include <vector>

#include <trellis/dataset.hpp>

#include "analysis/study.hpp"
#include "analysis/table.hpp"
#include "engine/network.hpp"
#include "registry/registry.hpp"
#include "runner/answers.hpp"

// What stored networks predict.
namespace trellis::runner {

/// The runs that answer for a results file, and how they were chosen.
struct Panel {
  std::vector<std::size_t> rows;
  std::vector<std::string> notes;
};

/// The replicates of the best setting, without its failures. Outputs of a custom task do not
/// average, so its median run stands for them. In nested cross-validation, each outer fold brings
/// the replicates of its own best setting.
Panel best_setting(const Results& results, const analysis::Query& query);
/// The run whose id starts with `prefix`, unless it failed.
Panel one_run(const Results& results, const std::string& prefix);
/// Where its runs trained on windows of days, only those of the latest, which answer after it.
Panel for_days_to_come(const Results& results, Panel panel, const Registry& registry);

/// A sentence for each plugin that computes the network's outputs and has changed since the run.
Words changed_plugins(const Results& results, const Settings& settings, const Registry& registry);

/// The mean output of a panel's networks for the user's file. Where they trained on windows of
/// days, a row is answered by the latest window that knew nothing after its day. In a series,
/// a row is answered with the forecast from the history that ends with it.
class Prediction {
 public:
  Prediction(const Results& results, const Panel& panel, const Registry& registry,
             const NewFile& file, bool has_spread = false);
  Prediction(const Prediction&) = delete;
  Prediction& operator=(const Prediction&) = delete;

  /// Whether the dataset has a file format of its own for outputs, as pictures do.
  [[nodiscard]] bool has_own_format() const { return dataset_->writes_outputs; }
  void write_own_format(const std::string& path) const;
  /// A row an input, in the targets' own names, labels and units. It refers to this object.
  [[nodiscard]] analysis::OutputTable table() const;
  /// Plugins that have changed since the run, lines that were passed over, and unanswered rows.
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

 private:
  void answer(const Results& results, std::span<const std::size_t> runs, std::size_t first,
              std::size_t end, const Registry& registry);
  void answer_by_windows(const Results& results, const Panel& panel,
                         const std::vector<double>& window_days, const Registry& registry);
  void mark_broken_histories(std::size_t rows);

  StoredNetwork first_;
  const DatasetPlugin* dataset_;
  NewRows rows_;
  /// The rows that make a sample, and the inputs in each of `rows_`.
  std::size_t history_;
  std::size_t row_size_;
  Answers answers_;
  std::vector<std::string> warnings_;
};

}  // namespace trellis::runner
