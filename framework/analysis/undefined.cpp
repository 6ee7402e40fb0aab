#include "analysis/undefined.hpp"

#include <algorithm>
#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace trellis::analysis {

Cell figure_cell(double value, const Results& results, const Scores& scores,
                 std::span<const std::size_t> rows, const TableOutput& output) {
  if (output.is_for_programs() || !scores.is_undefined(rows) ||
      !results.measures(rows.front(), scores.metric.name)) {
    return value;
  }
  return std::string_view("undefined");
}

Words undefined_notes(const Results& results, std::span<const std::size_t> rows) {
  std::map<std::pair<Split, std::size_t>, Words> by_split_and_count;
  std::vector<Status> statuses;
  for (const Metric& metric : results.metrics()) {
    if (metric.role != Metric::Role::monitor || !metric.split) {
      continue;
    }
    if (statuses.empty()) {
      statuses = results.statuses();
    }
    const Scores scores{metric, results.metric(metric.name), statuses};
    const auto count = std::ranges::count_if(rows, [&](std::size_t row) {
      return scores.is_undefined(row) && results.measures(row, metric.name);
    });
    if (count > 0) {
      by_split_and_count[{*metric.split, count}].push_back(metric.name);
    }
  }
  Words notes;
  for (const auto& [where, names] : by_split_and_count) {
    notes.push_back(
        fmt::format("{} {} undefined on the {} rows of {} of {}; no statistic counts those.",
                    fmt::join(names, ", "), names.size() == 1 ? "is" : "are",
                    split_names[static_cast<std::size_t>(where.first)], where.second,
                    counted(rows.size(), "run")));
  }
  return notes;
}

}  // namespace trellis::analysis
