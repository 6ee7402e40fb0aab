// The splits are stretches of a stratified order of the rows: test, validation, training.
#include "data/split.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <numeric>
#include <utility>

#include <fmt/format.h>

#include "data/class_coverage.hpp"
#include "data/group_balance.hpp"
#include "data/history.hpp"
#include "sdk/wide_loops.hpp"

namespace trellis {
namespace {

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

void require_groups(std::size_t groups, std::size_t needed) {
  if (groups < needed) {
    throw InputError("dataset.group", fmt::format("this split needs at least {} groups, and there "
                                                  "{} only {}",
                                                  needed, groups == 1 ? "is" : "are", groups));
  }
}

/// Moves the ends of `wanted` to borders, leaving each split and each fold at least one group.
Stretches snap_to_groups(Stretches wanted, const SplitRule& rule,
                         std::vector<std::size_t> borders) {
  const std::size_t rows = borders.back();
  const std::size_t groups = borders.size() - 1;
  const std::size_t validates = wanted.validation > 0 ? 1 : 0;
  require_groups(groups, std::max(rule.folds, (wanted.test > 0 ? 2 : 1) + validates));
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
  require_training_rows(rows, cut.validation, cut.test);
  cut.train = rows - cut.test - cut.validation;
  // Each class needs a training row. A fold's size is fixed, and groups are exchanged whole.
  for (; borders.empty() && cut.train < rule.classes; ++cut.train) {
    std::size_t& giver = rule.folds == 0 && cut.test >= cut.validation ? cut.test : cut.validation;
    if (giver == 0) {
      break;
    }
    --giver;
  }
  cut.train = rule.limited_training(cut.train);
  return cut;
}

std::vector<std::uint32_t> row_numbers(RowRange range) {
  std::vector<std::uint32_t> rows(range.count);
  std::iota(rows.begin(), rows.end(), range.first);
  return rows;
}

/// Puts the groups of the test set, or of its fold, first in `order`. Returns how many rows they
/// have.
std::size_t lead_with_test_groups(const Dataset& data, const SplitRule& rule,
                                  StratifiedOrder& order) {
  const auto shares = rule.folds > 0 ? std::vector(rule.folds, 1.0 / rule.folds)
                                     : std::vector{rule.test, 1 - rule.test};
  require_groups(order.borders.size() - 1, shares.size());
  const auto parts = balance_groups(data, order, shares);
  StratifiedOrder sorted{.borders = {0}};
  const auto append = [&](bool of_test) {
    for (std::size_t group = 0; group < parts.size(); ++group) {
      if ((parts[group] == rule.replicate) == of_test) {
        sorted.rows.insert(sorted.rows.end(), order.rows.data() + order.borders[group],
                           order.rows.data() + order.borders[group + 1]);
        sorted.borders.push_back(sorted.rows.size());
      }
    }
    return sorted.rows.size();
  };
  const std::size_t test_rows = append(true);
  append(false);
  order = std::move(sorted);
  return test_rows;
}

RowSplits hold_out(std::size_t rows, const StratifiedOrder& order, const Stretches& cut) {
  RowSplits split_of(rows, RowUse::train);
  RowUse* const uses = split_of.data();
  const std::uint32_t* const ordered = order.rows.data();
  for (std::size_t index = 0; index < cut.test + cut.validation; ++index) {
    const std::size_t place = cut.start + index;
    uses[ordered[place < rows ? place : place - rows]] =
        index < cut.test ? RowUse::test : RowUse::validation;
  }
  return split_of;
}

/// One level of `cv` has no validation rows, and balances the classes of its groups.
RowSplits shuffle_into_splits(const Dataset& data, const SplitRule& rule, std::uint64_t seed) {
  const std::size_t rows = data.rows.count;
  // Mostly, the order of the training rows plays no part.
  if (rule.folds == 0 && data.groups.empty() && rule.train_size == 0) {
    const Stretches cut = cut_rows(rows, rule);
    RowSplits split_of =
        hold_out(rows, stratified_order(data, 0, seed, cut.test + cut.validation), cut);
    if (trains_on_every_class(data, split_of)) {
      return split_of;
    }
  }
  StratifiedOrder order = stratified_order(data, rule.folds, seed);
  const Stretches cut = rule.cv > 0 && !data.groups.empty() && rule.replaces_test_set()
                            ? Stretches{.test = lead_with_test_groups(data, rule, order)}
                            : cut_rows(rows, rule, order.borders);
  RowSplits split_of = hold_out(rows, order, cut);
  train_on_every_class(data, order, rule.folds > 0, split_of);
  if (rule.train_size > 0) {
    std::ranges::rotate(order.rows, order.rows.begin() + static_cast<std::ptrdiff_t>(cut.start));
    std::ranges::reverse(order.rows);
    limit_training_rows(data, std::move(order.rows), rule.train_size, split_of);
  }
  return split_of;
}

/// A bit for each of eight rows.
std::uint32_t rows_with_use(const RowUse* uses, RowUse use) {
  constexpr std::uint64_t ones = 0x0101'0101'0101'0101;
  std::uint64_t differences = 0;
  std::memcpy(&differences, uses, sizeof differences);
  differences ^= ones * static_cast<std::uint64_t>(use);
  // A use has two bits. The product moves the lowest bit of each byte into the highest byte.
  return (~(differences | differences >> 1U) & ones) * 0x0102'0408'1020'4080 >> 56U;
}

/// Puts each split back in the file's order.
RowPartition collect_rows(const RowSplits& split_of) {
  // Each set of eight rows, as the bits of a byte, and the places of its members.
  constexpr std::size_t eight = 8;
  static const auto members = [] {
    std::array<std::array<std::uint32_t, eight>, 1U << eight> places{};
    for (std::uint32_t set = 0; set < places.size(); ++set) {
      for (std::uint32_t left = set, member = 0; left != 0; left &= left - 1) {
        places[set][member++] = std::countr_zero(left);
      }
    }
    return places;
  }();
  RowPartition result;
  const std::size_t rows = split_of.size();
  const RowUse* const uses = split_of.data();
  for (std::size_t split = 0; split < splits.size(); ++split) {
    const auto use = static_cast<RowUse>(split);
    std::vector<std::uint32_t>& list = result.rows[split];
    with_wide_vectors([&, rows, uses, use] {
      std::uint32_t count = 0;
      for (std::size_t row = 0; row < rows; ++row) {
        count += uses[row] == use ? 1 : 0;
      }
      list.resize(count + eight);
      std::uint32_t* next = list.data();
      std::uint32_t first = 0;
      // Eight rows at a time and without a branch, which the CPU could not foresee.
      for (; count > 0 && first + eight <= rows; first += eight) {
        const std::uint32_t set = rows_with_use(uses + first, use);
        const std::array places = members[set];
        for (std::size_t member = 0; member < eight; ++member) {
          next[member] = first + places[member];
        }
        next += std::popcount(set);
      }
      for (; count > 0 && first < rows; ++first) {
        *next = first;
        next += uses[first] == use ? 1 : 0;
      }
      list.resize(count);
    });
  }
  return result;
}

/// As much of these rows as splitting them needs: their classes and groups.
Dataset labels_of(const Dataset& data, std::span<const std::uint32_t> rows) {
  Dataset part{.schema = data.schema, .rows = {.count = rows.size()}};
  if (count_classes(data.schema) > 1) {
    part.rows.targets.reserve(rows.size());
    for (const std::uint32_t row : rows) {
      part.rows.targets.push_back(data.rows.targets[row]);
    }
  }
  std::vector<std::optional<std::uint32_t>> renumbered(data.groups.size());
  for (std::size_t index = 0; index < rows.size() && !data.groups.empty(); ++index) {
    auto& group = renumbered.at(data.groups[rows[index]]);
    group = group.value_or(index);
    part.groups.push_back(*group);
  }
  return part;
}

/// The folds are drawn from the other rows alone, so nothing about the test rows can shape them.
RowPartition cross_validate(const Dataset& data, const SplitRule& rule, std::uint64_t seed) {
  SplitRule outer = rule;
  outer.train_size = 0;
  auto [rest, none, test] = collect_rows(shuffle_into_splits(data, outer, rule.test_seed)).rows;
  if (rule.cv > rest.size()) {
    throw InputError("dataset.cv", fmt::format("beside the test rows there {} only {}",
                                               rest.size() == 1 ? "is" : "are", rest.size()));
  }
  const SplitRule inner{
      .folds = rule.cv, .replicate = rule.cv_fold, .cv = rule.cv, .train_size = rule.train_size};
  RowPartition result;
  try {
    result = collect_rows(shuffle_into_splits(labels_of(data, rest), inner, seed));
  } catch (const InputError& error) {
    throw error.key() == "dataset.folds" ? InputError("dataset.cv", error.what()) : error;
  }
  result.rows[1] = std::exchange(result.rows[2], {});
  for (auto& rows : result.rows) {
    for (std::uint32_t& row : rows) {
      row = rest[row];
    }
  }
  result.rows[2] = std::move(test);
  return result;
}

RowPartition split_history(const Dataset& data, const SplitRule& rule) {
  const auto ranges = forward_split(data, rule);
  RowPartition result{.has_own_test = !rule.replaces_test_set()};
  for (std::size_t index = 0; index < splits.size(); ++index) {
    result.rows[index] =
        forecast_rows(data, result.source(data, splits[index]), ranges[index], rule);
    if (result.rows[index].empty() && ranges[index].count > 0) {
      throw InputError(
          "dataset.history",
          fmt::format("none of the {} has a target and {} before it; shorten "
                      "the history{}",
                      counted(ranges[index].count, fmt::format("{} row", split_names[index])),
                      counted(rule.history + rule.horizon - 1, "whole row"),
                      rule.cv + rule.folds > 0 ? ", or use fewer folds" : ""));
    }
  }
  auto& train = result.rows[0];
  train.erase(train.begin(), train.end() - rule.limited_training(train.size()));
  return result;
}

RowPartition split_rows(const Dataset& data, const SplitRule& rule, std::uint64_t seed) {
  if (rule.history > 0) {
    return split_history(data, rule);
  }
  RowPartition result;
  if (rule.keeps_order(data)) {
    std::ranges::transform(forward_split(data, rule), result.rows.begin(), row_numbers);
  } else if (rule.cv > 0) {
    result = cross_validate(data, rule, seed);
  } else if (rule.shuffles(data)) {
    result = collect_rows(shuffle_into_splits(data, rule, seed));
  } else {
    result.rows[0] = row_numbers({0, cut_rows(data.rows.count, rule).train});
  }
  result.has_own_test = data.windows.empty() && !rule.replaces_test_set();
  if (result.has_own_test) {
    result.rows[2] = row_numbers({0, data.test.count});
  }
  return result;
}

}  // namespace

RowPartition partition(const Dataset& data, const SplitRule& rule, std::uint64_t seed) {
  RowPartition result = split_rows(data, rule, seed);
  auto& [train, validation, test] = result.rows;
  if (!rule.refits || validation.empty()) {
    return result;
  }
  // The rows that kept the two apart are trained on too.
  if (rule.keeps_order(data) && rule.train_size == 0) {
    const RowRange both{train.front(), validation.back() + 1 - train.front()};
    train = rule.history > 0 ? forecast_rows(data, data.rows, both, rule) : row_numbers(both);
  } else {
    const auto joint = train.insert(train.end(), validation.begin(), validation.end());
    std::ranges::inplace_merge(train, joint);
  }
  validation.clear();
  return result;
}

SplitSizes count_rows(const Dataset& data, const SplitRule& rule, std::uint64_t seed) {
  const bool is_plain = !rule.refits && rule.history == 0;
  if (is_plain && rule.keeps_order(data)) {
    const auto ranges = forward_split(data, rule);
    return {{ranges[0].count, ranges[1].count, ranges[2].count}};
  }
  if (!is_plain || rule.cv > 0 || !data.groups.empty() ||
      (rule.folds > 0 && rule.lone_classes > 0) ||
      (rule.train_size > 0 && rule.train_size < rule.classes)) {
    const auto rows = partition(data, rule, seed).rows;
    return {{rows[0].size(), rows[1].size(), rows[2].size()}};
  }
  const Stretches cut = cut_rows(data.rows.count, rule);
  return {{cut.train, cut.validation, rule.replaces_test_set() ? cut.test : data.test.count}};
}

}  // namespace trellis
