#pragma once

#include <iosfwd>
#include <optional>

#include "analysis/study.hpp"
#include "analysis/table.hpp"

namespace trellis::analysis {

struct SummaryOptions {
  /// More metrics whose medians to show.
  Words beside;
  /// The settings to show of each problem. Without it, programs get all and people up to 1,000.
  std::optional<std::size_t> top;
};

/// The settings, best first, each with the statistics of its replicates.
void write_summary(const Results& results, const Query& query, const SummaryOptions& options,
                   const TableOutput& output);

/// The head of the summary, in 100 columns and without its costlier statistics. It reads only the
/// parameters in `varying_keys`.
void print_top_settings(const Results& results, Words varying_keys, std::ostream& out);

/// The column of an axis, in a table whose row shows the setting `setting_of(row)`.
TableColumn axis_column(const Study& study, const Axis& axis,
                        const std::function<std::size_t(std::size_t)>& setting_of);

}  // namespace trellis::analysis
