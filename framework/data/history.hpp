#pragma once

#include <span>
#include <vector>

#include "data/forward_split.hpp"

// Forecasting. The dataset's rows are the steps of a series, and a sample is known by the row of
// its target: its inputs are the `history` rows that end `horizon` rows before that.
namespace trellis {

/// As `complete`, for rows that may have missing cells. The schema gets the inputs of a sample.
void complete_series(Dataset& data, const Settings& settings, std::size_t history);

/// The first row of the inputs of the sample whose target is in `row`.
inline std::size_t window_start(std::size_t row, const SplitRule& rule) {
  return row + 1 - rule.horizon - rule.history;
}

/// Those rows of `range` that have a target, and a whole history with no gap that stays unfilled.
std::vector<std::uint32_t> forecast_rows(const Dataset& data, const Rows& rows, RowRange range,
                                         const SplitRule& rule);

/// The rows that are an input of some sample of `targets`, each once.
std::vector<std::uint32_t> rows_in_windows(std::span<const std::uint32_t> targets,
                                           const SplitRule& rule);

/// The accuracy, for classes, or else the root mean square error of answering with the last target
/// that was known `horizon` rows earlier. NaN without samples.
double last_value_score(const Dataset& data, const Rows& rows,
                        std::span<const std::uint32_t> targets, const SplitRule& rule);

}  // namespace trellis
