// What each column of a user's table is: its role, and whether it holds numbers or categories.
#pragma once

#include <algorithm>
#include <map>

#include <fmt/format.h>

#include <trellis/table.hpp>

#include "classes.hpp"
#include "csv_ids.hpp"
#include "csv_series.hpp"

namespace trellis {

inline bool lists(const ColumnList& list, std::size_t column) {
  return std::ranges::find(list, column) != list.end();
}

inline void remove_columns(ColumnList& list, ColumnList unwanted) {
  std::ranges::sort(unwanted);
  std::erase_if(list,
                [&](std::size_t column) { return std::ranges::binary_search(unwanted, column); });
}

struct ColumnRoles {
  ColumnList features;
  ColumnList targets;
  ColumnList group;
  ColumnList categorical;
  /// Left out without the user's asking.
  ColumnList ids;
  ColumnList dates;
  /// Whether it is a series with its newest row first.
  bool is_reversed = false;
  /// A column that is called `inputs` comes first.
  bool targets_are_inputs;

  /// `problems` are refused with its own, if it has any.
  ColumnRoles(const DataTable& table, const Settings& settings, Problems& problems)
      : targets_are_inputs(settings.is("target", "inputs") && !table.find("inputs")) {
    ColumnList ignored;
    bool are_all_known = true;
    for (const auto& [key, list] : {std::pair{"features", &features},
                                    {"target", &targets},
                                    {"group", &group},
                                    {"categorical", &categorical},
                                    {"ignore", &ignored}}) {
      try {
        *list = list == &targets && targets_are_inputs ? ColumnList{} : table.select(settings, key);
      } catch (const InputError& error) {
        problems.add(error);
        are_all_known = false;
      }
    }
    if (!are_all_known) {
      problems.refuse();
    }
    remove_columns(features, ignored);
    ColumnList unused = table.data_columns();
    const ColumnList no_targets = settings.has("history") ? ColumnList{} : features;
    for (const ColumnList& taken : {no_targets, targets, group, ignored}) {
      remove_columns(unused, taken);
    }
    if (is_series(settings)) {
      std::vector<TimeColumn> times = time_columns(table);
      std::erase_if(times, [&](const TimeColumn& time) { return lists(targets, time.column); });
      problems.check([&] { is_reversed = runs_backwards(table, times, ignored); });
      for (const TimeColumn& time : times) {
        if (!lists(categorical, time.column) && std::erase(unused, time.column) > 0) {
          dates.push_back(time.column);
        }
      }
    }
    std::ranges::copy_if(unused, std::back_inserter(ids),
                         [&](std::size_t column) { return is_id_column(table, column); });
    remove_columns(unused, ids);
    const auto lacks_target = [&] { return targets.empty() && !targets_are_inputs; };
    if (lacks_target() && !unused.empty()) {
      targets = {unused.back()};
      unused.pop_back();
    }
    if (!settings.has("features")) {
      features = unused;
    }
    // A forecast sees the target's own past.
    if (!settings.has("features") && settings.has("history")) {
      features.insert(features.end(), targets.begin(), targets.end());
      std::ranges::sort(features);
    }
    if (features.empty() || lacks_target()) {
      problems.add(table.file().error(fmt::format(
          "of its {}, none is left to be {}{}", counted(table.columns().size(), "column"),
          lacks_target() ? "the target" : "a feature",
          ids.empty() ? ""
                      : fmt::format("; {} is an id, and is left out unless `features` lists it",
                                    shown(table.columns()[ids[0]].name)))));
      problems.refuse();
    }
    for (const std::size_t target : targets) {
      if (lists(features, target) && !settings.has("history")) {
        problems.add(
            settings.error("features", fmt::format("{} is the target, and so cannot be a feature",
                                                   shown(table.columns()[target].name))));
      }
    }
  }
};

/// Numbers in their order, then text in byte order.
inline void sort_categories(std::vector<std::string>& categories) {
  std::ranges::sort(categories, {}, [](const std::string& text) {
    const std::optional<double> number = parse_number(text);
    return std::tuple(!number, number, std::string_view(text));
  });
  categories.erase(std::unique(categories.begin(), categories.end()), categories.end());
}

/// Cells of a `group` column are text, but a slip in letter case or spacing makes no new group.
inline std::string group_label(std::string text) {
  const auto is_digit = [](char letter) { return letter >= '0' && letter <= '9'; };
  for (std::size_t at = 1; at + 1 < text.size(); ++at) {
    if ((text[at] == ' ' || text[at] == '_') && is_digit(text[at - 1]) && is_digit(text[at + 1])) {
      text[at] = '\\';  // 1_23 is not 12_3
    }
  }
  return folded(text);
}

/// The text after the number with which `text` starts, if it does.
inline std::optional<std::string_view> unit_of(std::string_view text) {
  const std::size_t end = std::min(text.find_first_not_of("0123456789.,+-"), text.size());
  const bool has_digit = text.substr(0, end).find_first_of("0123456789") != std::string_view::npos;
  return has_digit && end < text.size() ? std::optional(text.substr(end)) : std::nullopt;
}

/// Why text should not be taken for `categories` unless the user says so; empty if it may be.
inline std::string doubt_about(const std::vector<std::string>& categories, std::size_t rows) {
  constexpr std::size_t many = 1000;
  const auto unit = unit_of(categories[0]);
  const bool is_time_of_day = unit && unit->find(':') != std::string_view::npos;
  if (unit && !is_time_of_day && categories.size() > 1 &&
      std::ranges::all_of(categories, [&](const auto& each) { return unit_of(each) == unit; })) {
    return fmt::format("holds numbers with a unit, such as {}: remove the unit",
                       shown(categories[0]));
  }
  if (categories.size() > many ||
      (categories.size() > few_values && 2 * categories.size() > rows)) {
    return fmt::format(
        "has {} different texts in {} rows, such as {}, as names or dates do: leave "
        "it out with `ignore`",
        categories.size(), rows, shown(categories[0]));
  }
  std::map<std::string, std::string_view> spellings;
  for (const std::string& category : categories) {
    if (category.find_first_of("\r\n") != std::string::npos) {
      return fmt::format("has a cell of several lines, {}: look for a stray quote",
                         shown(category));
    }
    if (const auto [other, is_new] = spellings.emplace(folded(category), category); !is_new) {
      return fmt::format("has both {} and {}: spell them alike", shown(other->second),
                         shown(category));
    }
  }
  return "";
}

}  // namespace trellis
