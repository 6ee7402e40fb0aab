#include "analysis/study.hpp"

#include <algorithm>
#include <array>
#include <tuple>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/cell.hpp"
#include "analysis/scores.hpp"

namespace trellis::analysis {
namespace {

bool is_listed(std::span<const std::string> keys, std::string_view key) {
  return std::find(keys.begin(), keys.end(), key) != keys.end();
}

bool parts_problems(std::string_view key, const Question& question) {
  // A metric such as accuracy means the same under every loss.
  const bool ranks_by_loss = question.metric.empty() || is_loss_metric(question.metric);
  return key.starts_with("dataset.") || key == "seed" || (is_loss_key(key) && ranks_by_loss);
}

/// Whether it has two values, besides not applying.
bool takes_several_values(const KeyColumn& column) {
  return column.values.size() > (column.values.back().empty() ? 2U : 1U);
}

/// Sections in the order of an experiment file, each with its label and type first.
auto reading_order(std::string_view key) {
  constexpr std::array<std::string_view, 5> sections{"variables.", "dataset.", "model.",
                                                     "optimizer.", "train."};
  const auto section = std::find_if(sections.begin(), sections.end(),
                                    [&](auto name) { return key.starts_with(name); });
  return std::tuple(section - sections.begin(), !is_choice_key(key), key);
}

/// The columns that differ among the question's rows, at those rows.
std::vector<KeyColumn> varying_columns(const Results& results, const Question& question) {
  std::vector<KeyColumn> columns;
  for (const std::string& key : question.varying_keys.value_or(results.parameter_keys())) {
    const bool is_asked_for = is_listed(question.pooled_by, key);
    if (is_replicate_key(key) && !is_asked_for) {
      continue;
    }
    KeyColumn column = results.parameter(key);
    if (column.values.size() > 1 || is_asked_for) {
      column = restricted(column, question.rows);
    }
    if (column.values.size() > 1 || is_asked_for) {
      columns.push_back(std::move(column));
    }
  }
  std::sort(columns.begin(), columns.end(), [](const auto& a, const auto& b) {
    return reading_order(a.key) < reading_order(b.key);
  });
  return columns;
}

Partition problem_partition(std::span<const KeyColumn> columns, const KeyColumn& rankings,
                            const Question& question) {
  // Comparing two datasets or losses means comparing the keys that come with each.
  Partition variants(rankings.codes.size());
  for (const KeyColumn& column : columns) {
    if (column.key == question.compared && parts_problems(column.key, question)) {
      variants.refine(column);
    }
  }
  Partition problems(rankings.codes.size());
  problems.refine(rankings);
  for (const KeyColumn& column : columns) {
    if (parts_problems(column.key, question) && !variants.determines(column)) {
      problems.refine(column);
    }
  }
  return problems;
}

/// The metric that ranks each run. With folds and no validation rows, the held-out fold stands in
/// for them: training data would put the setting that overfits most on top.
KeyColumn ranking_metrics(const Results& results) {
  KeyColumn rankings = results.rankings();
  if (!is_listed(results.parameter_keys(), "dataset.folds")) {
    return rankings;
  }
  const KeyColumn folds = results.parameter("dataset.folds");
  std::vector<std::uint32_t> with_folds;
  for (std::string name : Words(rankings.values)) {
    if (is_on_split(name, Split::train) && has_metric(results, on_split(name, Split::test))) {
      name = on_split(name, Split::test);
    }
    with_folds.push_back(std::ranges::find(rankings.values, name) - rankings.values.begin());
    if (with_folds.back() == rankings.values.size()) {
      rankings.values.push_back(name);
    }
  }
  for (std::size_t row = 0; row < results.rows(); ++row) {
    if (!folds[row].empty()) {
      rankings.codes[row] = with_folds[rankings.codes[row]];
    }
  }
  return rankings;
}

}  // namespace

Study::Study(const Results& results, const Question& question)
    : results_(&results), statuses_(results.statuses()) {
  for (const std::string& key : question.pooled_by) {
    require_known("parameter", key, results.parameter_keys());
  }
  const KeyColumn own_rankings = restricted(ranking_metrics(results), question.rows);
  const KeyColumn rankings =
      question.metric.empty()
          ? own_rankings
          : KeyColumn{.values = {question.metric}, .codes = std::vector(question.rows.size(), 0U)};
  auto columns = varying_columns(results, question);

  Partition settings(question.rows.size());
  settings.refine(rankings);
  for (const KeyColumn& column : columns) {
    if (question.pooled_by.empty() || is_listed(question.pooled_by, column.key) ||
        parts_problems(column.key, question)) {
      settings.refine(column);
    }
  }
  settings_ = Groups(settings, question.rows);
  rankings_ = restricted(rankings, settings.firsts());
  rankings_.key = "metric";
  own_rankings_ = restricted(own_rankings, settings.firsts());

  std::vector<KeyColumn> of_settings;
  for (const KeyColumn& column : columns) {
    if (question.pooled_by.empty() || settings.determines(column)) {
      of_settings.push_back(restricted(column, settings.firsts()));
    } else if (takes_several_values(column)) {
      pooled_keys_.push_back(column.key);
    }
  }
  choose_axes(std::move(of_settings), question);
}

void Study::choose_axes(std::vector<KeyColumn> columns, const Question& question) {
  const Partition problems = problem_partition(columns, rankings_, question);
  problems_ = Groups(problems, indices(settings_.size()));
  for (std::size_t setting = 0; setting < settings_.size(); ++setting) {
    problem_of_.push_back(problems.group_of(setting));
  }
  for (KeyColumn& column : columns) {
    const bool is_of_problem = problems.determines(column);
    axes_.push_back({std::move(column), is_of_problem});
  }
  std::stable_partition(axes_.begin(), axes_.end(), [](auto& axis) { return axis.is_of_problem; });

  const auto is_asked_for = [&](const Axis& axis) {
    return axis.key == question.compared || is_listed(question.pooled_by, axis.key);
  };
  // A key that merely comes with a choice, as Adam's beta1 does, is no axis unless nothing else
  // tells two settings apart. Of two that move together, the one that applies more widely is.
  std::vector<std::tuple<bool, bool, bool, std::ptrdiff_t, Axis*>> order;
  for (Axis& axis : axes_) {
    const auto absent =
        std::count_if(axis.codes.begin(), axis.codes.end(),
                      [&](std::uint32_t code) { return axis.values[code].empty(); });
    order.emplace_back(!axis.is_of_problem, !is_asked_for(axis), !takes_several_values(axis),
                       absent, &axis);
  }
  std::sort(order.begin(), order.end());
  Partition told_apart(settings_.size());
  for (const auto& entry : order) {
    Axis& axis = *std::get<Axis*>(entry);
    axis.is_implied = !told_apart.refine(axis) && !is_asked_for(axis);
  }
  std::erase_if(axes_, [](auto& axis) { return axis.is_implied && !takes_several_values(axis); });
}

std::string Study::describe(std::size_t setting, bool of_problem) const {
  std::vector<std::string> parts;
  for (const Axis& axis : axes_) {
    if (axis.is_of_problem == of_problem && !axis.is_implied && !axis[setting].empty()) {
      parts.push_back(fmt::format("{} = {}", axis.key, short_numeral(axis[setting])));
    }
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

bool is_replicate_key(std::string_view key) {
  return key == "seed" || key == "dataset.fold" || key == "dataset.window";
}

bool is_loss_key(std::string_view key) {
  return key == "train.loss" || key.starts_with("train.loss.");
}

bool is_loss_metric(std::string_view metric) { return metric.ends_with("_loss"); }

bool is_choice_key(std::string_view key) {
  return key.ends_with(".label") || key.ends_with(".type");
}

void require_known(std::string_view kind, const std::string& name,
                   std::span<const std::string> known) {
  if (is_listed(known, name)) {
    return;
  }
  std::string hint = did_you_mean(name, known);
  for (const std::string& key : known) {
    if (key.ends_with('.' + name)) {
      hint = fmt::format("; did you mean '{}'?", key);
    }
  }
  throw InputError(
      fmt::format("these results have no {} '{}'{}", kind, name,
                  hint.empty() ? fmt::format("; they have {}", fmt::join(known, ", ")) : hint));
}

std::vector<std::string> partial_notice(const Results& results) {
  if (results.rows() >= results.planned_runs()) {
    return {};
  }
  return {fmt::format("These results are partial: {} of the grid's {} runs.", results.rows(),
                      results.planned_runs())};
}

}  // namespace trellis::analysis
