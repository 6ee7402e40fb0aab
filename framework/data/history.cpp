#include "data/history.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include <fmt/format.h>

#include "data/stratify.hpp"

namespace trellis {
namespace {

bool has_gap(std::span<const double> cells) {
  return std::ranges::any_of(cells, [](double cell) { return std::isnan(cell); });
}

std::span<const double> targets_of(const Dataset& data, const Rows& rows, std::size_t row) {
  const std::size_t width = data.schema.targets.size();
  return std::span(rows.targets).subspan(row * width, width);
}

/// A copy in which each missing target has another value of its column, which tells nothing new.
std::vector<double> without_gaps(const Rows& rows) {
  std::vector<double> targets = rows.targets;
  const std::size_t width = rows.count > 0 ? targets.size() / rows.count : 0;
  for (std::size_t column = 0; column < width; ++column) {
    std::size_t known = column;
    while (known + width < targets.size() && std::isnan(targets[known])) {
      known += width;
    }
    for (std::size_t at = column; at < targets.size(); at += width) {
      targets[at] = std::isnan(targets[at]) ? targets[known] : targets[at];
    }
  }
  return targets;
}

}  // namespace

void complete_series(Dataset& data, const Settings& settings, std::size_t history) {
  if (!data.windows.empty() || data.overlapping_rows || data.targets_are_inputs) {
    throw settings.error("history", data.targets_are_inputs
                                        ? "name the columns to forecast under `target`"
                                        : "this dataset makes its own samples of a series");
  }
  auto targets = std::exchange(data.rows.targets, without_gaps(data.rows));
  auto test_targets = std::exchange(data.test.targets, without_gaps(data.test));
  const bool fills_missing = std::exchange(data.fills_missing, true);
  complete(data, settings);
  data.rows.targets = std::move(targets);
  data.test.targets = std::move(test_targets);
  data.fills_missing = fills_missing;
  if (history >= data.rows.count) {
    throw settings.error("history", "the data has only " + counted(data.rows.count, "row"));
  }
  data.schema.inputs *= history;
  data.schema.picture_width = 0;
}

std::vector<std::uint32_t> forecast_rows(const Dataset& data, const Rows& rows, RowRange range,
                                         const SplitRule& rule) {
  const bool minds_gaps = !data.fills_missing && !rows.bytes;
  std::vector<double> room(data.schema.features.size());
  std::vector<std::uint32_t> usable;
  const std::size_t first = std::max(range.first, rule.history + rule.horizon - 1);
  // The rows from `whole_from` up to `unseen` have no gap.
  std::size_t unseen = window_start(first, rule);
  std::size_t whole_from = unseen;
  for (std::size_t row = first; row < range.end(); ++row) {
    for (; minds_gaps && unseen + rule.horizon <= row; ++unseen) {
      whole_from = has_gap({rows.features_of(unseen, room), room.size()}) ? unseen + 1 : whole_from;
    }
    if (whole_from <= window_start(row, rule) && !has_gap(targets_of(data, rows, row))) {
      usable.push_back(row);
    }
  }
  return usable;
}

std::vector<std::uint32_t> rows_in_windows(std::span<const std::uint32_t> targets,
                                           const SplitRule& rule) {
  std::vector<std::uint32_t> covered;
  std::size_t row = 0;
  for (const std::uint32_t target : targets) {
    for (row = std::max(row, window_start(target, rule)); row + rule.horizon <= target; ++row) {
      covered.push_back(row);
    }
  }
  return covered;
}

double last_value_score(const Dataset& data, const Rows& rows,
                        std::span<const std::uint32_t> targets, const SplitRule& rule) {
  const bool has_classes = count_classes(data.schema) > 1;
  std::span<const double> last;
  std::size_t unseen = 0;
  double sum = 0;
  double terms = 0;
  for (const std::uint32_t row : targets) {
    for (; unseen + rule.horizon <= row; ++unseen) {
      last = has_gap(targets_of(data, rows, unseen)) ? last : targets_of(data, rows, unseen);
    }
    for (std::size_t column = 0; column < last.size(); ++column, ++terms) {
      const double error = targets_of(data, rows, row)[column] - last[column];
      sum += has_classes ? static_cast<double>(error == 0) : error * error;
    }
  }
  return has_classes ? sum / terms : std::sqrt(sum / terms);
}

}  // namespace trellis
