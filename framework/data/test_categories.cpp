#include "data/test_categories.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include <fmt/format.h>

#include "data/forward_split.hpp"
#include "data/split.hpp"

namespace trellis {
namespace {

/// Per row of `data.rows`, whether every run keeps it for testing.
std::vector<bool> common_test_rows(const Dataset& data, const SplitRule& rule,
                                   std::optional<std::uint64_t> fixed_seed) {
  std::vector<bool> is_test(data.rows.count);
  if (rule.test == 0 || !data.windows.empty()) {
    return is_test;
  }
  if (rule.keeps_order(data)) {
    std::fill_n(is_test.rbegin(), forward_split(data, rule)[2].count, true);
  } else if (rule.cv > 0 || fixed_seed) {
    const RowPartition split = partition(data, rule, fixed_seed.value_or(0));
    for (const std::uint32_t row : split.rows[2]) {
      is_test[row] = true;
    }
  }
  return is_test;
}

std::string note_on_dropped(const Column& column, const std::vector<bool>& dropped) {
  const std::size_t others = std::ranges::count(dropped, true) - 1;
  return fmt::format(
      "{} has {}{} only in test rows, and the network has no input for {}", shown(column.name),
      shown(column.categories[std::ranges::find(dropped, true) - dropped.begin()]),
      others > 0 ? fmt::format(" and {} more", others) : "", others > 0 ? "them" : "it");
}

}  // namespace

CategoryMarks test_only_categories(const Dataset& data, const SplitRule& rule,
                                   std::optional<std::uint64_t> fixed_seed) {
  CategoryMarks unseen;
  std::size_t count = 0;
  for (const Column& column : data.schema.features) {
    count += unseen.emplace_back(column.categories.size(), true).size();
  }
  if (!data.takes_categories_from_rows || count == 0) {
    return {};
  }
  const std::vector<bool> is_test = common_test_rows(data, rule, fixed_seed);
  std::vector<double> room(unseen.size());
  for (std::size_t row = 0; row < data.rows.count && count > 0; ++row) {
    const double* const cells = data.rows.features_of(row, room);
    for (std::size_t feature = 0; feature < unseen.size() && !is_test[row]; ++feature) {
      if (!unseen[feature].empty() && !std::isnan(cells[feature])) {
        auto mark = unseen[feature][static_cast<std::size_t>(cells[feature])];
        count -= mark ? 1 : 0;
        mark = false;
      }
    }
  }
  // A column that is missing in all other rows is refused later, with the reason.
  const auto is_all_unseen = [](const std::vector<bool>& marks) {
    return !marks.empty() && std::ranges::count(marks, false) == 0;
  };
  return count == 0 || std::ranges::any_of(unseen, is_all_unseen) ? CategoryMarks{} : unseen;
}

Dataset without_categories(const std::shared_ptr<const Dataset>& data,
                           const CategoryMarks& dropped) {
  Dataset narrow = *data;
  Schema& schema = narrow.schema;
  std::vector<std::pair<std::size_t, std::vector<double>>> new_codes;
  std::size_t old_width = 0;
  std::size_t new_width = 0;
  for (std::size_t feature = 0; feature < dropped.size(); ++feature) {
    const Column& column = data->schema.features[feature];
    if (std::ranges::count(dropped[feature], true) > 0) {
      narrow.notes.push_back(note_on_dropped(column, dropped[feature]));
      Words& kept = schema.features[feature].categories = {};
      std::vector<double>& codes = new_codes.emplace_back(feature, 0).second;
      for (std::size_t old = 0; old < column.categories.size(); ++old) {
        codes.push_back(dropped[feature][old] ? no_category : static_cast<double>(kept.size()));
        if (!dropped[feature][old]) {
          kept.push_back(column.categories[old]);
        }
      }
    }
    old_width += column.width();
    new_width += schema.features[feature].width();
  }
  schema.inputs = schema.inputs / old_width * new_width;  // a history has several rows
  if (narrow.targets_are_inputs) {
    schema.targets = schema.features;
    schema.outputs = new_width;
  }
  for (const auto part : {&Dataset::rows, &Dataset::test}) {
    (narrow.*part).features = {};
    (narrow.*part).shared_features = [data, part, new_codes](std::size_t row, double* room) {
      const std::span cells(room, data->schema.features.size());
      std::memmove(room, (*data.*part).features_of(row, cells), cells.size_bytes());
      for (const auto& [feature, codes] : new_codes) {
        double& cell = cells[feature];
        cell = std::isnan(cell) ? cell : codes[static_cast<std::size_t>(cell)];
      }
      return room;
    };
  }
  return narrow;
}

}  // namespace trellis
