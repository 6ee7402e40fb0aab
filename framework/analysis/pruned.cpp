#include "analysis/pruned.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "analysis/replicates.hpp"

namespace trellis::analysis {

std::vector<bool> rows_of_pruned_settings(const Results& results,
                                          std::span<const Status> statuses) {
  if (!is_halved(results.attributes())) {
    return {};
  }
  Partition settings(results.rows());
  for (const std::string& key : results.parameter_keys()) {
    if (!is_replicate(results.role(key))) {
      settings.refine(results.parameter(key));
    }
  }
  if (const auto folds = outer_folds(results)) {
    settings.refine(*folds);
  }
  std::vector<bool> is_pruned(settings.size());
  for (std::size_t row = 0; row < statuses.size(); ++row) {
    if (statuses[row] == Status::pruned) {
      is_pruned[settings.group_of(row)] = true;
    }
  }
  std::vector<bool> rows(statuses.size());
  for (std::size_t row = 0; row < rows.size(); ++row) {
    rows[row] = is_pruned[settings.group_of(row)];
  }
  return rows;
}

Words pruning_notice(const Results& results) {
  const auto pruned =
      is_halved(results.attributes()) ? std::ranges::count(results.statuses(), Status::pruned) : 0;
  if (pruned == 0) {
    return {};
  }
  return {fmt::format("Halving pruned {} of the {} runs; statistics leave their settings out.",
                      pruned, results.rows())};
}

}  // namespace trellis::analysis
