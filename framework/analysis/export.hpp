#pragma once

#include <array>
#include <string_view>

#include "analysis/study.hpp"
#include "analysis/table.hpp"

namespace trellis::analysis {

enum class ExportTable {
  runs,          ///< a row a run: every parameter and final metric
  trajectories,  ///< a row a run and recorded epoch
  weights,       ///< a row a weight
  curves,        ///< a row a setting, metric and epoch: the quartiles that the report draws
};
inline constexpr std::array<std::string_view, 4> export_table_names{"runs", "trajectories",
                                                                    "weights", "curves"};

void write_export(const Results& results, const Query& query, ExportTable table,
                  const TableOutput& output);

}  // namespace trellis::analysis
