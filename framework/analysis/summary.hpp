#pragma once

#include <iosfwd>
#include <optional>
#include <string>
#include <vector>

#include "analysis/study.hpp"
#include "analysis/table.hpp"

namespace trellis::analysis {

struct SummaryOptions {
  /// More metrics whose medians to show.
  std::vector<std::string> beside;
  /// The settings to show of each problem. Without it, programs get all and people up to 1,000.
  std::optional<std::size_t> top;
};

/// The settings, best first, each with the statistics of its replicates.
void write_summary(const Results& results, const Question& question, const SummaryOptions& options,
                   const Sink& sink);

/// The column of an axis, in a table whose rows show `settings`, which must outlive it.
TableColumn axis_column(const Study& study, const Axis& axis,
                        const std::vector<std::size_t>& settings);

/// The head of the summary, in 100 columns and without its costlier statistics. It reads only the
/// parameters in `varying_keys`.
void print_top_settings(const Results& results, std::vector<std::string> varying_keys,
                        std::ostream& out);

}  // namespace trellis::analysis
