#include "data/forward_split.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace trellis {
namespace {

std::array<RowRange, 3> split_window(const Window& window, const SplitRule& rule) {
  const std::size_t validation = share_of(rule.validation, window.train);
  require_training_rows(window.train, validation, 0);
  const std::size_t train = rule.limited_training(window.train - validation);
  const std::size_t end = window.first + window.train;
  return {{{end - validation - train, train}, {end - validation, validation}, {end, window.test}}};
}

/// As in scikit-learn's TimeSeriesSplit, the folds are the last `folds` of `folds + 1` stretches.
RowRange forward_fold(std::size_t rows, std::size_t fold, std::size_t folds, const char* key) {
  const std::size_t size = rows / (folds + 1);
  if (size == 0) {
    throw InputError(key, fmt::format("{} folds in time order need {} rows, and there {} only {}",
                                      folds, folds + 1, rows == 1 ? "is" : "are", rows));
  }
  return {rows - (folds - fold) * size, size};
}

std::array<RowRange, 3> split_series(const Dataset& data, const SplitRule& rule) {
  const std::size_t rows = data.rows.count;
  // A forecast is made `horizon` rows ahead, so it may not have learned the targets in between.
  const std::size_t gap = data.overlapping_rows.value_or(rule.horizon - 1);
  const auto end_before = [&](const RowRange& held_out) {
    return held_out.first - std::min(held_out.count > 0 ? gap : 0, held_out.first);
  };
  const RowRange test = rule.folds > 0
                            ? forward_fold(rows, rule.replicate, rule.folds, "dataset.folds")
                            : RowRange{rows - share_of(rule.test, rows), share_of(rule.test, rows)};
  const std::size_t held_out = share_of(rule.validation, test.end());
  require_training_rows(test.end(), held_out, test.count);
  const std::size_t end = end_before(test);
  const RowRange validation =
      rule.cv > 0
          ? forward_fold(end, rule.refits ? rule.cv - 1 : rule.cv_fold, rule.cv, "dataset.cv")
          : RowRange{end - std::min(held_out, end), held_out};
  const std::size_t earlier = end_before(validation);
  if (earlier == 0) {
    const std::size_t borders = (validation.count > 0 ? 1 : 0) + (test.count > 0 ? 1 : 0);
    throw InputError(
        data.overlapping_rows ? "dataset.type" : "dataset.horizon",
        fmt::format(
            "of {} rows, {} are held out and {} overlap those, which leaves none to train on",
            test.end(), validation.count + test.count, borders * gap));
  }
  const std::size_t train = rule.history > 0 ? earlier : rule.limited_training(earlier);
  return {{{rule.is_in_time_order ? earlier - train : 0, train}, validation, test}};
}

}  // namespace

std::array<RowRange, 3> forward_split(const Dataset& data, const SplitRule& rule) {
  auto ranges = data.windows.empty() ? split_series(data, rule)
                                     : split_window(data.windows[rule.replicate], rule);
  if (data.windows.empty() && !rule.replaces_test_set()) {
    ranges[2] = {0, data.test.count};
  }
  return ranges;
}

}  // namespace trellis
