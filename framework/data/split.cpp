// The splits are stretches of a stratified order of the rows: test, validation, training.
#include "data/split.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include "data/class_coverage.hpp"

namespace trellis {
namespace {

constexpr double default_held_out = 0.15;

std::size_t share_of(double fraction, std::size_t rows) { return std::llround(fraction * rows); }

std::size_t fold_start(std::size_t fold, std::size_t folds, std::size_t rows) {
  return fold * (rows / folds) + std::min(fold, rows % folds);
}

/// A cycle of rows: `test` of them from `start`, then `validation`; training takes the last
/// `train`.
struct Stretches {
  std::size_t start = 0;
  std::size_t test = 0;
  std::size_t validation = 0;
  std::size_t train = 0;
};

/// The index of the border nearest to `row`, kept within `first` ... `last`.
std::size_t nearest_border(const std::vector<std::size_t>& borders, std::size_t row,
                           std::size_t first, std::size_t last) {
  std::size_t index = std::ranges::lower_bound(borders, row) - borders.begin();
  if (index == borders.size() || (index > 0 && row - borders[index - 1] < borders[index] - row)) {
    --index;
  }
  return std::clamp(index, first, last);
}

/// Moves the ends of `wanted` to borders, leaving each split and each fold at least one group.
Stretches snap_to_groups(Stretches wanted, const SplitRule& rule,
                         std::vector<std::size_t> borders) {
  const std::size_t rows = borders.back();
  const std::size_t groups = borders.size() - 1;
  const std::size_t validates = wanted.validation > 0 ? 1 : 0;
  const std::size_t needed = std::max(rule.folds, (wanted.test > 0 ? 2 : 1) + validates);
  if (groups < needed) {
    throw InputError("dataset.group", fmt::format("this split needs at least {} groups, and there "
                                                  "are only {}",
                                                  needed, groups));
  }
  std::size_t start = 0;
  std::size_t test_end = 0;
  if (rule.folds > 0) {
    for (std::size_t fold = 1; fold <= rule.replicate + 1; ++fold) {
      start = test_end;
      test_end = nearest_border(borders, fold_start(fold, rule.folds, rows), start + 1,
                                groups - (rule.folds - fold));
    }
  } else if (wanted.test > 0) {
    test_end = nearest_border(borders, wanted.test, 1, groups - 1 - validates);
  }
  for (std::size_t group = 1; group <= groups; ++group) {
    borders.push_back(rows + borders[group]);
  }
  const std::size_t validation_end =
      validates == 0 ? test_end
                     : nearest_border(borders, borders[test_end] + wanted.validation, test_end + 1,
                                      std::max(test_end + 1, start + groups - 1));
  return {borders[start], borders[test_end] - borders[start],
          borders[validation_end] - borders[test_end]};
}

std::size_t limited_training(std::size_t rows, const SplitRule& rule) {
  if (rule.train_size > rows) {
    throw InputError("dataset.train_size",
                     fmt::format("the split leaves only {} training rows", rows));
  }
  return rule.train_size > 0 ? rule.train_size : rows;
}

Stretches cut_rows(std::size_t rows, const SplitRule& rule,
                   const std::vector<std::size_t>& borders = {}) {
  Stretches cut{.test = share_of(rule.test, rows), .validation = share_of(rule.validation, rows)};
  if (rule.folds > 0) {
    cut.start = fold_start(rule.replicate, rule.folds, rows);
    cut.test = fold_start(rule.replicate + 1, rule.folds, rows) - cut.start;
  }
  if (!borders.empty()) {
    cut = snap_to_groups(cut, rule, borders);
  }
  if (cut.test + cut.validation >= rows) {
    throw InputError(cut.validation > 0 ? "dataset.validation" : "dataset.test",
                     fmt::format("of {} rows, {} for validation and {} for testing leave none to "
                                 "train on",
                                 rows, cut.validation, cut.test));
  }
  cut.train = rows - cut.test - cut.validation;
  // Each class needs a training row. A fold's size is fixed, and groups are exchanged whole.
  for (; borders.empty() && cut.train < rule.classes; ++cut.train) {
    std::size_t& giver = rule.folds == 0 && cut.test >= cut.validation ? cut.test : cut.validation;
    if (giver == 0) {
      break;
    }
    --giver;
  }
  cut.train = limited_training(cut.train, rule);
  return cut;
}

std::vector<std::uint32_t> row_range(std::size_t first, std::size_t count) {
  std::vector<std::uint32_t> rows(count);
  std::iota(rows.begin(), rows.end(), first);
  return rows;
}

/// Training, validation and test rows in turn, with the rows that overlap two of them left out.
Stretches cut_in_order(const Dataset& data, const SplitRule& rule) {
  const std::size_t rows = data.rows.count;
  Stretches cut = cut_rows(rows, {.validation = rule.validation, .test = rule.test});
  const std::size_t borders = (cut.validation > 0 ? 1 : 0) + (cut.test > 0 ? 1 : 0);
  const std::size_t left_out = borders * *data.overlapping_rows;
  if (cut.train <= left_out) {
    throw InputError(
        "dataset.type",
        fmt::format(
            "of {} rows, {} are held out and {} overlap those, which leaves none to train on", rows,
            cut.validation + cut.test, left_out));
  }
  cut.train = limited_training(cut.train - left_out, rule);
  return cut;
}

RowSplits shuffle_into_splits(const Dataset& data, const SplitRule& rule, std::uint64_t seed) {
  const std::size_t rows = data.rows.count;
  StratifiedOrder order = stratified_order(data, rule.folds, seed);
  const Stretches cut = cut_rows(rows, rule, order.borders);
  RowSplits split_of(rows, Split::train);
  for (std::size_t index = 0; index < cut.test + cut.validation; ++index) {
    split_of[order.rows[(cut.start + index) % rows]] =
        index < cut.test ? Split::test : Split::validation;
  }
  train_on_every_class(data, order, rule.folds > 0, split_of);
  if (rule.train_size > 0) {
    std::ranges::rotate(order.rows, order.rows.begin() + static_cast<std::ptrdiff_t>(cut.start));
    std::ranges::reverse(order.rows);
    limit_training_rows(data, std::move(order.rows), rule.train_size, split_of);
  }
  return split_of;
}

}  // namespace

SplitRule SplitRule::from(const Settings& settings, const Dataset& data) {
  const auto count = [&](std::string_view name) -> std::size_t {
    return settings.has(name) ? settings.count(name) : 0;
  };
  SplitRule rule{.folds = count("folds"),
                 .train_size = count("train_size"),
                 .label_noise = settings.real_or("label_noise", 0)};
  const double held_out = data.holds_out ? default_held_out : 0;
  rule.validation = settings.real_or("validation", held_out);
  rule.test = settings.real_or("test", rule.folds > 0 || data.test.count > 0 ? 0 : held_out);
  rule.scale = settings.is("scale", "standard") ? Scale::standard
               : settings.is("scale", "minmax") ? Scale::minmax
                                                : Scale::none;

  if (data.overlapping_rows && (rule.folds > 0 || rule.label_noise > 0)) {
    throw settings.error(rule.folds > 0 ? "folds" : "label_noise",
                         "it does not apply to rows that are split in their order");
  }
  if (rule.folds > 0 && rule.test > 0) {
    throw settings.error("test", "with `folds` each fold is the test set in turn: remove `test`");
  }
  if (rule.replaces_test_set() && data.holds_out && data.test.count > 0) {
    throw settings.error(rule.folds > 0 ? "folds" : "test",
                         "a separate test file is given, so no rows can be the test set too");
  }
  if (rule.folds > data.rows.count) {
    throw settings.error("folds", fmt::format("there are only {} rows", data.rows.count));
  }
  if (rule.label_noise > 0 && count_classes(data.schema) < 2) {
    throw settings.error("label_noise", "only classes and two-valued targets have labels");
  }
  if (data.windows.empty() && !data.overlapping_rows && count_classes(data.schema) > 1) {
    const auto sizes = class_sizes(data);
    rule.classes = sizes.size() - std::ranges::count(sizes, 0U);
    rule.lone_classes = std::ranges::count(sizes, 1U);
  }
  const char* const key = data.windows.empty() ? "fold" : "window";
  const std::size_t replicates = data.windows.empty() ? rule.folds : data.windows.size();
  if (count(key) > replicates) {
    throw settings.error(key, replicates == 0
                                  ? "`fold` needs `folds`"
                                  : fmt::format("there are only {} {}s", replicates, key));
  }
  rule.replicate = std::max<std::size_t>(count(key), 1) - 1;
  return rule;
}

bool SplitRule::shuffles(const Dataset& data) const {
  return data.windows.empty() && !data.overlapping_rows &&
         (folds > 0 || share_of(std::max(validation, test), data.rows.count) > 0 ||
          (train_size > 0 && train_size < data.rows.count));
}

Partition partition(const Dataset& data, const SplitRule& rule, std::uint64_t seed) {
  if (!data.windows.empty()) {
    const Window& window = data.windows[rule.replicate];
    const Stretches cut = cut_rows(window.train, rule);
    const std::size_t end = window.first + window.train;
    return {{row_range(end - cut.validation - cut.train, cut.train),
             row_range(end - cut.validation, cut.validation), row_range(end, window.test)}};
  }

  Partition result{.has_own_test = !rule.replaces_test_set()};
  const std::size_t rows = data.rows.count;
  if (data.overlapping_rows) {
    const Stretches cut = cut_in_order(data, rule);
    const std::size_t end = rows - (cut.test > 0 ? cut.test + *data.overlapping_rows : 0);
    result.rows = {row_range(0, cut.train), row_range(end - cut.validation, cut.validation),
                   row_range(rows - cut.test, cut.test)};
  } else if (rule.shuffles(data)) {
    // Marking rows and collecting them puts each split back in the file's order.
    const RowSplits split_of = shuffle_into_splits(data, rule, seed);
    for (std::uint32_t row = 0; row < rows; ++row) {
      if (const auto split = split_of[row]) {
        result.rows[static_cast<std::size_t>(*split)].push_back(row);
      }
    }
  } else {
    result.rows[0] = row_range(0, cut_rows(rows, rule).train);
  }
  if (result.has_own_test) {
    result.rows[2] = row_range(0, data.test.count);
  }
  return result;
}

SplitSizes count_rows(const Dataset& data, const SplitRule& rule, std::uint64_t seed) {
  if (!data.windows.empty()) {
    const Window& window = data.windows[rule.replicate];
    const Stretches cut = cut_rows(window.train, rule);
    return {{cut.train, cut.validation, window.test}};
  }
  if (!data.groups.empty() || (rule.folds > 0 && rule.lone_classes > 0) ||
      (rule.train_size > 0 && rule.train_size < rule.classes)) {
    const auto rows = partition(data, rule, seed).rows;
    return {{rows[0].size(), rows[1].size(), rows[2].size()}};
  }
  const Stretches cut =
      data.overlapping_rows ? cut_in_order(data, rule) : cut_rows(data.rows.count, rule);
  return {{cut.train, cut.validation, rule.replaces_test_set() ? cut.test : data.test.count}};
}

}  // namespace trellis
