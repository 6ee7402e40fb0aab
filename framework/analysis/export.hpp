#pragma once

#include <array>
#include <string_view>

#include "analysis/study.hpp"
#include "analysis/table.hpp"

namespace trellis::analysis {

enum class ExportTable {
  runs,            ///< a row a run: every parameter and final metric
  trajectories,    ///< a row a run and recorded epoch
  weights,         ///< a row a weight
  weight_history,  ///< a row a weight and recorded epoch
  curves,          ///< a row a setting, metric and epoch: the quartiles that the report draws
  best,            ///< a row for the best setting at each value: a sensitivity plot, or a heat map
};
inline constexpr std::array<std::string_view, 6> export_table_names{
    "runs", "trajectories", "weights", "weight_history", "curves", "best"};

/// Which settings `curves` and `best` hold.
struct ExportOptions {
  /// The best at each value of these keys. Without any, `curves` has all settings.
  Words by;
  /// What they are best in, if not in the ranking metric; see `choosing_metric`.
  std::string metric;
};

void write_export(const Results& results, const Query& query, ExportTable table,
                  const TableOutput& output, const ExportOptions& options = {});

}  // namespace trellis::analysis
