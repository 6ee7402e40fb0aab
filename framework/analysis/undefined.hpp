#pragma once

#include "analysis/study.hpp"
#include "analysis/table.hpp"

// How tables and notes show a metric that is undefined; see `Scores::is_undefined`.
namespace trellis::analysis {

/// `value`, a figure of the runs in `rows`; for people, a word if it is undefined for them.
Cell figure_cell(double value, const Results& results, const Scores& scores,
                 std::span<const std::size_t> rows, const TableOutput& output);

/// Says which metrics are undefined on a split, and for how many of the runs in `rows`.
Words undefined_notes(const Results& results, std::span<const std::size_t> rows);

}  // namespace trellis::analysis
