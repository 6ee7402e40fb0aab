#include "analysis/task_table.hpp"

#include <algorithm>
#include <cmath>
#include <set>
#include <tuple>

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <nlohmann/json.hpp>

#include "analysis/verdict.hpp"

namespace trellis::analysis {
namespace {

/// Each problem by as few axes as tell it from the others, a dataset's label or type if that does.
Words task_names(const Comparison& comparison) {
  std::vector<std::size_t> settings;
  settings.reserve(comparison.problems.size());
  for (const ProblemComparison& problem : comparison.problems) {
    settings.push_back(problem.variants.front().setting);
  }
  if (settings.size() == 1) {
    const Study& study = comparison.study;
    const Settings only = study.results().settings(study.settings()[settings[0]].front());
    return {only.text(only.has("dataset.label") ? "dataset.label" : "dataset.type")};
  }
  std::vector<KeyColumn> columns;
  for (const Axis& axis : comparison.study.axes()) {
    if (axis.is_of_problem) {
      columns.push_back(restricted(axis, settings));
    }
  }
  std::ranges::stable_sort(columns, {}, [&](const KeyColumn& column) {
    const bool is_enough = column.values.size() == settings.size() && !column.values.back().empty();
    return std::tuple(!is_enough, !column.is_choice, column.role != Role::data);
  });
  columns.push_back(restricted(comparison.study.rankings(), settings));
  Partition told_apart(settings.size());
  Words names(settings.size());
  for (const KeyColumn& column : columns) {
    if (!told_apart.refine(column)) {
      continue;
    }
    for (std::size_t task = 0; task < names.size(); ++task) {
      if (!column[task].empty()) {
        names[task] += names[task].empty() ? "" : " ";
        names[task] += column.is_numeric ? column.key.substr(column.key.find('.') + 1) + '=' +
                                               short_numeral(column[task])
                                         : column[task];
      }
    }
  }
  std::ranges::replace(names, std::string(), std::string("(unset)"));
  return names;
}

/// Only positive numbers have a ratio; any other result that is not the best is infinitely worse.
double factor_from_best(double value, double best, Better better) {
  if (value == best && std::isfinite(best)) {
    return 1;
  }
  const bool has_ratio = value > 0 && best > 0 && std::isfinite(value);
  return !has_ratio ? infinity : better == Better::lower ? value / best : best / value;
}

double median_seconds(const Study& study, const Variant& variant) {
  const std::vector<double>& of_runs = study.scores("seconds").values;
  std::vector<double> seconds;
  seconds.reserve(variant.rows.size());
  for (const std::size_t row : variant.rows) {
    seconds.push_back(std::isfinite(of_runs[row]) ? of_runs[row] : 0);
  }
  return quartiles(seconds).median;
}

void add_profiles(TaskTable& table) {
  std::vector<std::vector<double>> factors;
  double largest = 1;
  for (const TaskTable::Method& method : table.methods) {
    std::vector<double>& own = factors.emplace_back();
    for (std::size_t task = 0; task < table.tasks.size(); ++task) {
      if (const double factor = method.results[task].factor;
          table.tasks[task].is_complete && std::isfinite(factor)) {
        own.push_back(factor);
        largest = std::max(largest, factor);
      }
    }
    std::ranges::sort(own);
  }
  const auto tasks = static_cast<double>(table.complete_tasks());
  for (std::size_t method = 0; method < factors.size() && tasks > 0; ++method) {
    const std::vector<double>& own = factors[method];
    std::set<double> steps(own.begin(), own.end());
    steps.insert({1, largest});
    for (const double factor : steps) {
      const auto within = static_cast<double>(std::ranges::upper_bound(own, factor) - own.begin());
      table.methods[method].profile.push_back({factor, within / tasks});
    }
  }
}

OutputTable table_of_methods(const TaskTable& table) {
  OutputTable rows{table.methods.size()};
  rows.add("method", [&](auto row) { return std::string_view(table.methods[row].name); });
  return rows;
}

}  // namespace

TaskTable::TaskTable(const Comparison& comparison)
    : key(comparison.compared->key), methods(comparison.compared->values.size()) {
  for (Method& method : methods) {
    method.results.resize(comparison.problems.size());
    method.mean_rank = 0;
  }
  const Words names = task_names(comparison);
  for (const ProblemComparison& problem : comparison.problems) {
    const std::size_t task = tasks.size();
    const Metric& metric = problem.reported->metric;
    tasks.push_back({names[task], metric.name, problem.variants.size() == methods.size()});
    for (const Variant& variant : problem.variants) {
      Method& method = methods[comparison.compared->codes[variant.setting]];
      method.name = variant_name(comparison, variant);
      method.setting = variant.setting;
      method.results[task] = {
          variant.median, variant.rank,
          factor_from_best(variant.median, problem.variants.front().median, metric.better)};
      if (tasks[task].is_complete) {
        method.mean_rank += variant.rank;
        method.wins += variant.is_winner ? 1 : 0;
        method.seconds += median_seconds(comparison.study, variant);
      }
    }
  }
  // The metric may apply to none of a method's runs.
  std::erase_if(methods, [](const Method& method) { return method.name.empty(); });
  std::ranges::stable_sort(methods, {}, &Method::mean_rank);
  const auto counted = static_cast<double>(complete_tasks());
  for (Method& method : methods) {
    method.mean_rank = counted > 0 ? method.mean_rank / counted : no_value;
    method.seconds = counted > 0 ? method.seconds : no_value;
  }
  add_profiles(*this);
}

std::size_t TaskTable::complete_tasks() const {
  return std::ranges::count_if(tasks, &Task::is_complete);
}

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TaskTable::Task, name, metric, is_complete)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TaskTable::Result, median, rank, factor)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TaskTable::ProfileStep, factor, share)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TaskTable::Method, name, results, mean_rank, wins, seconds,
                                   profile)

void to_json(nlohmann::json& json, const TaskTable& table) {
  json = {{"key", table.key}, {"tasks", table.tasks}, {"methods", table.methods}};
}

void write_tasks(const TaskTable& table, const TableOutput& output) {
  std::vector<TableColumn> columns;
  for (std::size_t task = 0; task < table.tasks.size(); ++task) {
    columns.push_back({table.tasks[task].name, [&table, task](std::size_t row) {
                         return table.methods[row].results[task].median;
                       }});
  }
  columns.push_back({"mean_rank", [&](std::size_t row) { return table.methods[row].mean_rank; }});
  columns.push_back({"seconds", [&](std::size_t row) { return table.methods[row].seconds; }});

  const auto width_of = [](const std::string& text) {
    constexpr std::string_view widest_number = "1.23e-04";
    return std::max(text.size(), widest_number.size()) + 2;
  };
  std::size_t name_width = 0;
  for (const TaskTable::Method& method : table.methods) {
    name_width = std::max(name_width, width_of(method.name));
  }
  const bool may_break = output.format == Format::text && output.width > 0;
  for (auto next = columns.begin(); next != columns.end();) {
    OutputTable piece = table_of_methods(table);
    std::size_t width = name_width;
    do {
      width += width_of(next->name);
      piece.columns.push_back(*next++);
    } while (next != columns.end() && (!may_break || width + width_of(next->name) <= output.width));
    output.write(piece);
    if (next != columns.end()) {
      output.skip_line();
    }
  }
}

void write_profile(const TaskTable& table, const TableOutput& output) {
  if (output.is_for_programs()) {
    std::vector<std::pair<std::string_view, TaskTable::ProfileStep>> steps;
    for (const TaskTable::Method& method : table.methods) {
      for (const TaskTable::ProfileStep& step : method.profile) {
        steps.emplace_back(method.name, step);
      }
    }
    OutputTable rows{steps.size()};
    rows.add("method", [&](auto row) { return steps[row].first; });
    rows.add("factor", [&](auto row) { return steps[row].second.factor; });
    rows.add("share", [&](auto row) { return steps[row].second.share; });
    output.write(rows);
    return;
  }
  OutputTable rows = table_of_methods(table);
  for (const double factor : {1.0, 1.1, 1.5, 2.0, 5.0, 10.0, 100.0}) {
    rows.add(number_text(factor) + 'x', [&table, factor](std::size_t row) {
      const auto& steps = table.methods[row].profile;
      const auto past =
          std::ranges::upper_bound(steps, factor, {}, &TaskTable::ProfileStep::factor);
      return past == steps.begin() ? no_value : std::prev(past)->share;
    });
  }
  output.write(rows);
}

std::string tasks_heading(const TaskTable& table) {
  std::set<std::string> metrics;
  for (const TaskTable::Task& task : table.tasks) {
    metrics.insert(task.metric);
  }
  return fmt::format(
      "Median {} of each tuned method; seconds is the CPU time of one run of every task:",
      fmt::join(metrics, " or "));
}

}  // namespace trellis::analysis
