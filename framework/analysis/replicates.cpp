#include "analysis/replicates.hpp"

#include <algorithm>

#include "analysis/study.hpp"

namespace trellis::analysis {
namespace {

bool spans_groups(const Partition& partition, std::span<const std::size_t> runs) {
  return std::ranges::any_of(runs, [&](std::size_t run) {
    return partition.group_of(run) != partition.group_of(runs.front());
  });
}

}  // namespace

const Replicates::Partitions& Replicates::partitions() {
  if (!partitions_) {
    const Partition whole(results_->rows());
    partitions_ = {whole, whole, whole};
    for (const std::string& key : results_->parameter_keys()) {
      if (is_replicate_key(key)) {
        const KeyColumn column = results_->parameter(key);
        (key == "seed" ? partitions_->seeds : partitions_->folds).refine(column);
        partitions_->all.refine(column);
      }
    }
  }
  return *partitions_;
}

std::string_view Replicates::value(const std::string& key, std::size_t run) {
  if (std::ranges::count(results_->parameter_keys(), key) == 0) {
    return "";
  }
  if (!columns_.contains(key)) {
    columns_[key] = results_->parameter(key);
  }
  return columns_[key][run];
}

double Replicates::number(const std::string& key, std::size_t run) {
  return parse_number(value(key, run)).value_or(0);
}

bool Replicates::generates_rows(std::size_t run) {
  const std::string_view type = value("dataset.type", run);
  if (type == "function" || type == "spirals" || type == "patterns" || type == "bitmaps") {
    return number("dataset.noise", run) > 0 || number("dataset.noise_inputs", run) > 0 ||
           value("dataset.nodes", run) == "random";
  }
  return type == "random_labels" || type == "random_pairs" || type == "random_patterns" ||
         type == "teacher_student";
}

Overlap Replicates::overlap(std::size_t run, double share, double held_out) {
  if (value("dataset.window", run).empty()) {
    return {.test_to_train = share / (1 - held_out)};
  }
  const double days =
      std::max(number("dataset.test_days", run),
               number("dataset.validation", run) * number("dataset.train_days", run));
  const double stride = number("dataset.stride", run);
  return {.reuse = stride > 0 ? std::max(days / stride, 1.0) : 1};
}

Dependence Replicates::dependence(std::span<const std::size_t> runs, std::optional<Split> split) {
  using enum Dependence::Rows;
  const std::size_t run = runs.front();
  const auto& [seeds, folds, all] = partitions();
  const bool has_seeds = spans_groups(seeds, runs);
  const bool has_folds = spans_groups(folds, runs);
  const bool seed_changes_data = has_seeds && value("dataset.seed", run).empty();
  const bool is_fresh = seed_changes_data && generates_rows(run);
  Dependence found{is_fresh ? fresh : fixed, has_seeds ? &seeds : &all};
  if (split.value_or(Split::train) == Split::train) {
    return found;
  }

  const double fold_count = number("dataset.folds", run);
  const double validation = number("dataset.validation", run);
  const double test = fold_count > 0 ? 1 / fold_count : number("dataset.test", run);
  const double share = split == Split::test ? test : validation;
  const bool has_windows = !value("dataset.window", run).empty();
  // A test set that comes with the data takes no share of its rows.
  const bool is_own_test = share == 0 && !has_windows;
  const bool is_reshuffled = seed_changes_data && !has_windows && !is_own_test;
  found.mixes_splits = has_folds || (is_reshuffled && !is_fresh);
  found.is_cross_validated = fold_count > 0;
  if (is_fresh) {
    const std::string_view type = value("dataset.type", run);
    found.rows = is_own_test && (type == "function" || type == "spirals") ? fixed : fresh;
  } else if (found.mixes_splits) {
    found.rows = resampled;
    found.units = is_reshuffled ? &all : &folds;
    found.overlap = overlap(run, share, validation + test);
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
