#include "analysis/study.hpp"

#include <algorithm>
#include <tuple>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/cell.hpp"
#include "analysis/pruned.hpp"

namespace trellis::analysis {
namespace {

bool is_listed(std::span<const std::string> keys, std::string_view key) {
  return std::find(keys.begin(), keys.end(), key) != keys.end();
}

/// Whether it has two values, besides not applying.
bool takes_several_values(const KeyColumn& column) {
  return column.values.size() > (column.values.back().empty() ? 2U : 1U);
}

/// Variables, data and the rest, each section with its label and type first; last the seed.
auto reading_order(const KeyColumn& column) {
  const std::string_view key = column.key;
  const bool is_variable = column.role == Role::label && !column.is_choice;
  return std::tuple(!is_variable, !is_of_data(column.role), key.find('.') == std::string_view::npos,
                    key.substr(0, key.find('.')), !column.is_choice, key);
}

/// The metric that ranks each run.
KeyColumn ranking_metrics(const Study& study) {
  const Results& results = study.results();
  KeyColumn rankings = results.rankings();
  if (!is_listed(results.parameter_keys(), "dataset.folds")) {
    return rankings;
  }
  const KeyColumn folds = results.parameter("dataset.folds");
  ColumnBuilder chosen(rankings.key, results.rows());
  // For each ranking, whether the run has folds, and whether it has validation rows.
  std::vector<std::array<std::array<std::uint32_t, 2>, 2>> codes(rankings.values.size());
  for (std::size_t row = 0; row < results.rows(); ++row) {
    const bool has_folds = !folds[row].empty();
    const bool validates = study.has_validation(row);
    std::uint32_t& code = codes[rankings.codes[row]].at(has_folds ? 1 : 0).at(validates ? 1 : 0);
    if (code == 0) {
      code = chosen.code_of(ranking_metric(results.metrics(), rankings[row], has_folds, validates));
    }
    chosen.codes[row] = code;
  }
  rankings.values = std::move(chosen.values);
  rankings.codes = std::move(chosen.codes);
  return rankings;
}

std::string metric_on(std::span<const Metric> metrics, const Metric& metric, Split split) {
  const auto found = std::ranges::find_if(metrics, [&](const Metric& other) {
    return metric.split && other.quantity == metric.quantity && other.split == split;
  });
  return found == metrics.end() ? "" : found->name;
}

}  // namespace

Study::Study(const Results& results, const Query& asked, Pruned pruned)
    : results_(&results), query_(asked), statuses_(results.statuses()), replicates_(results) {
  const std::vector<bool> is_pruned = rows_of_pruned_settings(results, statuses_);
  const auto is_of_pruned = [&](std::size_t row) { return !is_pruned.empty() && is_pruned[row]; };
  if (!asked.rows.empty() && std::ranges::all_of(asked.rows, is_of_pruned)) {
    throw InputError(
        "halving pruned the settings of all these runs, so they have no results to rank; `trellis "
        "export` lists them");
  }
  const Query& query = query_;
  for (const std::string& key : query.pooled_by) {
    require_known("parameter", key, results.parameter_keys());
  }
  for (const std::string& key : query.each) {
    require_known("parameter", key, results.parameter_keys());
    if (key == query.compared) {
      throw InputError(fmt::format(
          "the values of {} cannot both compete (--by) and each have a table (--each)", key));
    }
  }
  const KeyColumn rankings =
      query.metric.empty()
          ? restricted(ranking_metrics(*this), query.rows)
          : KeyColumn{.values = {query.metric}, .codes = std::vector(query.rows.size(), 0U)};
  std::vector<KeyColumn> columns = varying_columns();
  group(rankings, columns, is_pruned);
  if (pruned == Pruned::left_out && std::ranges::any_of(query.rows, is_of_pruned)) {
    leave_out(rankings, std::move(columns), is_pruned);
  }
}

bool Study::is_asked_for(const std::string& key) const {
  return is_listed(query_.pooled_by, key) || is_listed(query_.each, key) ||
         is_listed(searched_keys_, key);
}

std::vector<KeyColumn> Study::varying_columns() {
  std::vector<KeyColumn> columns;
  for (const std::string& key : query_.varying_keys.value_or(results_->parameter_keys())) {
    if (is_replicate(results_->role(key)) && !is_asked_for(key)) {
      continue;
    }
    KeyColumn column = results_->parameter(key);
    if (column.values.size() > 1 || is_asked_for(key)) {
      column = restricted(column, query_.rows);
    }
    if (column.values.size() > 1 || is_asked_for(key)) {
      columns.push_back(std::move(column));
    }
  }
  if (const auto folds = query_.compared.empty() ? outer_folds(*results_) : std::nullopt) {
    KeyColumn column = restricted(*folds, query_.rows);
    separates_outer_folds_ = column.values.size() > 1;
    if (separates_outer_folds_ && std::ranges::count(columns, column.key, &KeyColumn::key) == 0) {
      columns.push_back(std::move(column));
    }
  }
  std::ranges::sort(columns, {}, reading_order);
  return columns;
}

void Study::leave_out(const KeyColumn& rankings, std::vector<KeyColumn> columns,
                      const std::vector<bool>& is_pruned) {
  for (const Axis& axis : std::exchange(axes_, {})) {
    if (!axis.is_of_problem && !axis.is_implied) {
      searched_keys_.push_back(axis.key);
    }
  }
  std::vector<std::size_t> kept = indices(query_.rows.size());
  std::erase_if(kept, [&](std::size_t place) { return is_pruned[query_.rows[place]]; });
  std::erase_if(query_.rows, [&](std::size_t row) { return is_pruned[row]; });
  for (KeyColumn& column : columns) {
    column = restricted(column, kept);
    separates_outer_folds_ &= column.key != outer_fold_key || column.values.size() > 1;
  }
  std::erase_if(columns, [&](const KeyColumn& column) {
    return column.values.size() == 1 && !is_asked_for(column.key);
  });
  pooled_keys_.clear();
  group(restricted(rankings, kept), columns, is_pruned);
}

void Study::group(const KeyColumn& rankings, const std::vector<KeyColumn>& columns,
                  const std::vector<bool>& is_pruned) {
  const Query& query = query_;
  Partition settings(query.rows.size());
  settings.refine(rankings);
  for (const KeyColumn& column : columns) {
    if (query.pooled_by.empty() || is_listed(query.pooled_by, column.key) ||
        separates_problems(column)) {
      settings.refine(column);
    }
  }
  settings_ = Groups(settings, query.rows);
  if (!is_pruned.empty()) {
    settings_.erase(is_pruned);
  }
  rankings_ = restricted(rankings, settings.firsts());

  std::vector<KeyColumn> of_settings;
  for (const KeyColumn& column : columns) {
    if (query.pooled_by.empty() || settings.determines(column)) {
      of_settings.push_back(restricted(column, settings.firsts()));
    } else if (takes_several_values(column)) {
      pooled_keys_.push_back(column.key);
    }
  }
  choose_axes(std::move(of_settings));
}

bool Study::has_validation(std::size_t row) const {
  const auto& metrics = results_->metrics();
  const auto first = std::ranges::find(metrics, Split::validation, &Metric::split);
  return first != metrics.end() && scores(first->name).is_measured(std::array{row});
}

bool Study::ranks_by_loss() const {
  return query_.metric.empty() || scores(query_.metric).metric.role == Metric::Role::loss;
}

bool Study::separates_problems(const KeyColumn& column) const {
  return column.role == Role::data || is_replicate(column.role) ||
         is_listed(query_.each, column.key) || (column.role == Role::loss && ranks_by_loss());
}

void Study::choose_axes(std::vector<KeyColumn> columns) {
  // Comparing two datasets or losses means comparing the keys that come with each.
  Partition variants(settings_.size());
  const auto compared = std::ranges::find(columns, query_.compared, &KeyColumn::key);
  if (compared != columns.end() && separates_problems(*compared)) {
    variants.refine(*compared);
  }
  Partition problems(settings_.size());
  problems.refine(rankings_);
  for (const KeyColumn& column : columns) {
    if (is_listed(query_.each, column.key) ||
        (separates_problems(column) && !variants.determines(column))) {
      problems.refine(column);
    }
  }
  problems_ = Groups(problems, indices(settings_.size()));
  for (KeyColumn& column : columns) {
    const bool is_of_problem =
        problems.determines(column) && !is_listed(searched_keys_, column.key);
    axes_.push_back({std::move(column), is_of_problem});
  }
  std::stable_partition(axes_.begin(), axes_.end(), [](auto& axis) { return axis.is_of_problem; });

  const auto is_wanted = [&](const Axis& axis) {
    return is_asked_for(axis.key) || axis.key == query_.compared || axis.key == outer_fold_key;
  };
  // A key that merely comes with a choice, as Adam's beta1 does, is no axis unless nothing else
  // tells two settings apart. Of two that move together, the one that applies more widely is.
  std::vector<std::tuple<bool, bool, bool, std::ptrdiff_t, Axis*>> order;
  for (Axis& axis : axes_) {
    const auto absent =
        std::ranges::count_if(axis.codes, [&](auto at) { return axis.values[at].empty(); });
    order.emplace_back(!axis.is_of_problem, !is_wanted(axis), !takes_several_values(axis), absent,
                       &axis);
  }
  std::sort(order.begin(), order.end());
  Partition told_apart(settings_.size());
  for (const auto& entry : order) {
    Axis& axis = *std::get<Axis*>(entry);
    axis.is_implied = !told_apart.refine(axis) && !is_wanted(axis);
  }
  std::erase_if(axes_, [](auto& axis) { return axis.is_implied && !takes_several_values(axis); });
}

Groups Study::problems_across_folds() const {
  std::vector<std::size_t> firsts(problems_.size());
  std::ranges::transform(indices(firsts.size()), firsts.begin(),
                         [&](std::size_t problem) { return problems_[problem].front(); });
  Partition alike(firsts.size());
  alike.refine(restricted(rankings_, firsts));
  for (const Axis& axis : axes_) {
    const bool is_fold = separates_outer_folds_ && axis.key == outer_fold_key;
    if (!is_fold && separates_problems(axis)) {
      alike.refine(restricted(axis, firsts));
    }
  }
  return {alike, indices(firsts.size())};
}

void require_no_test_metric(const Study& study) {
  const std::string& name = study.query().metric;
  if (!name.empty() && study.scores(name).metric.split == Split::test) {
    throw InputError(fmt::format(
        "{} is measured on the test rows, which must not choose; name a validation metric", name));
  }
}

std::size_t Study::count(std::span<const std::size_t> rows, Status status) const {
  return std::ranges::count_if(rows, [&](std::size_t row) { return statuses_[row] == status; });
}

Words Study::metric_names() const {
  Words names;
  std::ranges::transform(results_->metrics(), std::back_inserter(names), &Metric::name);
  return names;
}

const Scores& Study::scores(const std::string& metric) const {
  if (const auto known = scores_.find(metric); known != scores_.end()) {
    return known->second;
  }
  require_known("metric", metric, metric_names());
  return scores_[metric] = {*std::ranges::find(results_->metrics(), metric, &Metric::name),
                            results_->metric(metric), statuses_};
}

void Study::add_metric(const Metric& metric, std::vector<double> values) {
  scores_[metric.name] = {metric, std::move(values), statuses_};
}

bool Study::applies(const Scores& scores, std::size_t setting) const {
  return settings_[setting].empty() || scores.is_measured(settings_[setting]) ||
         results_->measures(settings_[setting].front(), scores.metric.name);
}

std::string Study::describe(std::size_t setting, bool of_problem,
                            std::string_view without_key) const {
  std::vector<std::string> parts;
  for (const Axis& axis : axes_) {
    if (axis.is_of_problem == of_problem && !axis.is_implied && !axis[setting].empty() &&
        axis.key != without_key) {
      parts.push_back(fmt::format("{} = {}", axis.key, short_numeral(axis[setting])));
    }
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

std::string Study::on_split(const Metric& metric, Split split) const {
  return metric_on(results_->metrics(), metric, split);
}

std::string ranking_metric(std::span<const Metric> metrics, const std::string& own, bool has_folds,
                           bool has_validation) {
  const auto metric = std::ranges::find(metrics, own, &Metric::name);
  if (!has_folds || has_validation || metric == metrics.end() || metric->split != Split::train) {
    return own;
  }
  const std::string held_out = metric_on(metrics, *metric, Split::test);
  return held_out.empty() ? own : held_out;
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
  Words notices = pruning_notice(results);
  if (results.rows() < results.planned_runs()) {
    notices.insert(notices.begin(),
                   fmt::format("These results are partial: {} of the grid's {}.", results.rows(),
                               counted(results.planned_runs(), "run")));
  }
  return notices;
}

}  // namespace trellis::analysis
