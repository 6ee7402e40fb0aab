#include "analysis/replicates.hpp"

#include <algorithm>

#include <trellis/text.hpp>

namespace trellis::analysis {
namespace {

bool spans_groups(const Partition& partition, std::span<const std::size_t> runs) {
  return std::ranges::any_of(runs, [&](std::size_t run) {
    return partition.group_of(run) != partition.group_of(runs.front());
  });
}

/// `shares` of the rows are held out for validation and for testing.
Overlap overlap_of(const Sampling& sampling, std::array<double, 2> shares, bool is_test) {
  if (sampling.window_stride > 0) {
    const double rows = std::max<double>(sampling.window_test, shares[0] * sampling.window_train);
    return {.reuse = std::max(rows / sampling.window_stride, 1.0)};
  }
  // A split holds at least one whole group.
  const double groups = sampling.groups > 0 ? static_cast<double>(sampling.groups) : infinity;
  for (double& share : shares) {
    share = share > 0 ? std::max(share, 1 / groups) : 0;
  }
  const double train = std::max(1 - shares[0] - shares[1], 1 / groups);
  return {.test_to_train = shares[is_test ? 1 : 0] / train, .groups = groups};
}

}  // namespace

const Replicates::Partitions& Replicates::partitions() {
  if (!partitions_) {
    const auto refined = [&](Partition partition, Role role) {
      for (const std::string& key : std::span(results_->parameter_keys()).subspan(1)) {
        if (results_->role(key) == role) {
          partition.refine(results_->parameter(key));
        }
      }
      return partition;
    };
    Partition seeds(results_->rows());
    const Partition folds = refined(seeds, Role::data_replicate);
    seeds.refine(results_->parameter("seed"));
    const Partition both = refined(seeds, Role::data_replicate);
    partitions_ = {seeds, folds, both, refined(both, Role::replicate)};
  }
  return *partitions_;
}

std::optional<double> Replicates::split_key(const std::string& key, std::size_t run) {
  if (!columns_.contains(key) && std::ranges::count(results_->parameter_keys(), key) > 0) {
    columns_[key] = results_->parameter(key);
  }
  return columns_.contains(key) ? parse_number(columns_[key][run]) : std::nullopt;
}

Dependence Replicates::dependence(std::span<const std::size_t> runs, std::optional<Split> split) {
  using enum Dependence::Rows;
  const std::size_t run = runs.front();
  const Sampling& sampling = results_->datasets()[results_->cell(run).dataset].sampling;
  const auto& [seeds, folds, both, all] = partitions();
  const bool has_seeds = spans_groups(seeds, runs);
  const bool seed_changes_data = has_seeds && !split_key("dataset.seed", run);
  const bool is_fresh = seed_changes_data && sampling.generates_rows;
  Dependence found{is_fresh ? fresh : fixed, has_seeds ? &seeds : &all};
  if (split.value_or(Split::train) == Split::train) {
    return found;
  }

  const auto fold_count = split_key("dataset.folds", run);
  const double validation = split_key("dataset.validation", run).value_or(0);
  const double test = fold_count ? 1 / *fold_count : split_key("dataset.test", run).value_or(0);
  // Windows are never shuffled, and a test set that comes with the data takes no share of its rows.
  const bool has_windows = sampling.window_stride > 0;
  const bool is_own_test = split == Split::test && test == 0 && !has_windows;
  const bool is_reshuffled = seed_changes_data && !has_windows && !is_own_test;
  found.mixes_splits = spans_groups(folds, runs) || (is_reshuffled && !is_fresh);
  found.is_cross_validated = fold_count.has_value();
  if (is_fresh) {
    found.rows = is_own_test && !sampling.generates_test ? fixed : fresh;
  } else if (found.mixes_splits) {
    found.rows = resampled;
    found.units = is_reshuffled ? &both : &folds;
    found.overlap = overlap_of(sampling, {validation, test}, split == Split::test);
  }
  return found;
}

Interval Replicates::median_interval(const Scores& scores, std::span<const std::size_t> runs) {
  auto sorted = scores.at(runs);
  std::ranges::sort(sorted);
  const auto split = scores.metric.split;
  if (sorted.size() > 1 && split.value_or(Split::train) != Split::train) {
    if (const Dependence found = dependence(runs, split);
        found.rows == Dependence::Rows::resampled) {
      return resampled_median_interval(sorted, found.units->groups_of(runs).size(), found.overlap);
    }
  }
  return bootstrap_median_interval(sorted);
}

}  // namespace trellis::analysis
