#include "analysis/replicates.hpp"

#include <algorithm>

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

std::optional<KeyColumn> outer_folds(const Results& results) {
  const auto& keys = results.parameter_keys();
  if (std::ranges::count(keys, "dataset.cv") == 0 ||
      std::ranges::count(keys, outer_fold_key) == 0) {
    return std::nullopt;
  }
  const KeyColumn inner = results.parameter("dataset.cv");
  KeyColumn folds = results.parameter(outer_fold_key);
  const std::size_t none = std::ranges::find(folds.values, "") - folds.values.begin();
  folds.values.resize(std::max(folds.values.size(), none + 1));
  for (std::size_t row = 0; row < results.rows(); ++row) {
    folds.codes[row] = inner[row].empty() ? none : folds.codes[row];
  }
  return folds;
}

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
    Partition outer = seeds;
    if (const auto column = analysis::outer_folds(*results_)) {
      outer.refine(*column);
    }
    seeds.refine(results_->parameter("seed"));
    const Partition both = refined(seeds, Role::data_replicate);
    partitions_ = {seeds, folds, both, refined(both, Role::replicate), outer};
  }
  return *partitions_;
}

std::string_view Replicates::split_word(const std::string& key, std::size_t run) {
  if (!columns_.contains(key) && std::ranges::count(results_->parameter_keys(), key) > 0) {
    columns_[key] = results_->parameter(key);
  }
  return columns_.contains(key) ? std::string_view(columns_[key][run]) : "";
}

Dependence Replicates::dependence(std::span<const std::size_t> runs, std::optional<Split> split) {
  using enum Dependence::Rows;
  const std::size_t run = runs.front();
  const StoredDataset& dataset = results_->datasets()[results_->cell(run).dataset];
  const Sampling& sampling = dataset.sampling;
  const auto& [seeds, folds, both, all, outer] = partitions();
  const bool has_seeds = spans_groups(seeds, runs);
  const bool seed_changes_data = has_seeds && !split_key("dataset.seed", run);
  const bool is_fresh = seed_changes_data && sampling.generates_rows;
  Dependence found{is_fresh ? fresh : fixed, has_seeds ? &seeds : &all};
  if (split.value_or(Split::train) == Split::train) {
    return found;
  }

  const auto fold_count = split_key("dataset.folds", run);
  const auto inner_count = split_key("dataset.cv", run);
  const double test = fold_count ? 1 / *fold_count : split_key("dataset.test", run).value_or(0);
  const double validation = inner_count && split_word("dataset.refit", run) != "true"
                                ? (1 - test) / *inner_count
                                : split_key("dataset.validation", run).value_or(0);
  found.is_cross_validated = fold_count.has_value();
  // With `cv`, only the outer fold changes the test rows.
  if (inner_count && split == Split::test) {
    if (spans_groups(outer, runs)) {
      found = {resampled, &outer, overlap_of(sampling, {0, test}, true), true, true, true};
    }
    return found;
  }
  // Windows are never shuffled, and a test set that comes with the data takes no share of its rows.
  const bool has_windows = sampling.window_stride > 0;
  const bool is_own_test = split == Split::test && test == 0 && !has_windows;
  const bool keeps_order =
      has_windows || dataset.schema.positions > 1 || split_word("dataset.split", run) == "time";
  const bool is_reshuffled = seed_changes_data && !keeps_order && !is_own_test;
  found.mixes_splits = spans_groups(folds, runs) || (is_reshuffled && !is_fresh);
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
  if (sorted.empty()) {
    return {};
  }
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
