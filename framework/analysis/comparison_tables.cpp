#include "analysis/comparison_tables.hpp"

#include <algorithm>
#include <ostream>

#include "analysis/escape.hpp"
#include "analysis/ranking.hpp"
#include "analysis/summary.hpp"
#include "analysis/task_table.hpp"
#include "analysis/verdict.hpp"

namespace trellis::analysis {
namespace {

/// A variant, and the test in which it is the second. The best variant of a problem has none.
struct ComparisonRow {
  const ProblemComparison* problem = nullptr;
  const Variant* variant = nullptr;
  VariantPair pair;

  [[nodiscard]] const Variant& first() const { return problem->variants[pair.first]; }
};

/// It starts with the problems' axes, which people read in the heading of each problem's table.
OutputTable table_of_problems(const Study& study, std::span<const ComparisonRow> rows) {
  OutputTable table{rows.size()};
  for (const Axis& axis : study.axes()) {
    if (axis.is_of_problem) {
      table.add(
          axis.key, [&axis, rows](auto row) { return cell_of(axis, rows[row].variant->setting); },
          Visibility::to_programs);
    }
  }
  return table;
}

void add_test_columns(OutputTable& table, std::span<const ComparisonRow> rows, Visibility shown) {
  table.add(
      "pairs", [=](auto row) { return rows[row].pair.pairs; }, shown);
  table.add(
      "difference", [=](auto row) { return rows[row].pair.centre; }, shown);
  table.add(
      "difference_low", [=](auto row) { return rows[row].pair.interval.low; }, shown);
  table.add(
      "difference_high", [=](auto row) { return rows[row].pair.interval.high; }, shown);
  table.add(
      "probability_better", [=](auto row) { return rows[row].pair.share_won; }, shown);
  table.add(
      "p_uncorrected", [=](auto row) { return rows[row].pair.p; }, Visibility::to_programs);
  table.add(
      "p_holm", [=](auto row) { return rows[row].pair.corrected_p; }, shown);
}

void write_variants(const Comparison& comparison, std::span<const ProblemComparison> problems,
                    const TableOutput& output) {
  using enum Visibility;
  std::vector<ComparisonRow> rows;
  for (const ProblemComparison& problem : problems) {
    rows.push_back({&problem, problem.variants.data()});
    for (const VariantPair& pair : problem.pairs_of_best()) {
      rows.push_back({&problem, &problem.variants[pair.second], pair});
    }
  }
  const Study& study = comparison.study;
  const Tuning tuning = problems.front().tuning;
  const bool is_race = !comparison.costs.empty();
  const auto variant = [&](std::size_t row) -> const Variant& { return *rows[row].variant; };
  const auto setting_of = [&](std::size_t row) { return variant(row).setting; };

  OutputTable table = table_of_problems(study, rows);
  table.columns.push_back(axis_column(study, *comparison.compared, setting_of));
  for (const Axis& axis : study.axes()) {
    if (!axis.is_of_problem && &axis != comparison.compared) {
      table.columns.push_back(axis_column(study, axis, setting_of));
    }
  }
  table.add(
      "settings_tried", [&](auto row) { return variant(row).candidates.size(); },
      visible_if(tuning != Tuning::none));
  table.add(
      "tuning_runs", [&](auto row) { return variant(row).tuning_runs; },
      visible_if(tuning != Tuning::none, detail));
  table.add(
      "metric", [&](auto row) { return rows[row].problem->reported->metric.name.c_str(); },
      to_programs);
  table.add(
      "runs", [&](auto row) { return variant(row).rows.size(); }, extra);
  table.add(
      "failures", [&](auto row) { return variant(row).failures; }, visible_if(!is_race));
  if (is_race) {
    table.add("success_rate", [&](std::size_t row) {
      const std::size_t runs = variant(row).rows.size();
      return static_cast<double>(runs - variant(row).failures) / static_cast<double>(runs);
    });
  }
  table.add("median", [&](auto row) { return variant(row).median; });
  table.add(
      "ci_low", [&](auto row) { return variant(row).interval.low; }, extra);
  table.add(
      "ci_high", [&](auto row) { return variant(row).interval.high; }, extra);
  const Metric& reported = problems.front().reported->metric;
  for (const std::string& name : is_race ? comparison.costs : held_out_metrics(study, reported)) {
    const auto median = [&, scores = &study.scores(name)](std::size_t row) {
      const auto& runs = variant(row).rows;
      return scores->is_measured(runs) ? scores->statistics(runs).median : no_value;
    };
    table.add(name, median, visible_if(name != reported.name));
  }
  table.add(
      "rank", [&](auto row) { return variant(row).rank; }, to_programs);
  table.add(
      "winner", [&](auto row) { return std::size_t{variant(row).is_winner}; }, to_programs);
  add_test_columns(table, rows, to_programs);
  table.add(
      "times_chosen", [&](auto row) { return variant(row).times_chosen; },
      visible_if(tuning == Tuning::each_replicate, extra));
  output.write(table);
}

void write_pairs(const Comparison& comparison, std::span<const ProblemComparison> problems,
                 bool of_best_only, const TableOutput& output) {
  std::vector<ComparisonRow> rows;
  for (const ProblemComparison& problem : problems) {
    for (const VariantPair& pair : of_best_only ? problem.pairs_of_best() : problem.pairs) {
      rows.push_back({&problem, &problem.variants[pair.second], pair});
    }
  }
  const Axis& compared = *comparison.compared;
  OutputTable table = table_of_problems(comparison.study, rows);
  table.add("first", [&](auto row) { return cell_of(compared, rows[row].first().setting); });
  table.add("second", [&](auto row) { return cell_of(compared, rows[row].variant->setting); });
  add_test_columns(table, rows, Visibility::always);
  table.add("first_wins",
            [&](auto row) { return rows[row].pair.is_won_by_first() ? "yes" : "no"; });
  output.write(table);
}

void write_ranks(const Comparison& comparison, const TaskTable& tasks, const TableOutput& output) {
  const auto& methods = tasks.methods;
  OutputTable table{tasks.complete_tasks() > 0 ? methods.size() : 0};
  table.add(tasks.key,
            [&](auto row) { return cell_of(*comparison.compared, methods[row].setting); });
  table.add("mean_rank", [&](auto row) { return methods[row].mean_rank; });
  table.add("wins", [&](auto row) { return methods[row].wins; });
  table.add("datasets", [&](auto /*row*/) { return tasks.complete_tasks(); });
  output.write(table);
}

void write_for_people(const Comparison& comparison, std::optional<ComparisonTable> only,
                      const TableOutput& output) {
  const auto shows = [&](ComparisonTable table) { return only.value_or(table) == table; };
  const bool has_many = comparison.problems.size() > 1;
  output.say(comparison.notes);
  for (const ProblemComparison& problem : comparison.problems) {
    if (only >= ComparisonTable::ranks) {
      break;
    }
    output.say(introduction(comparison, problem));
    output.skip_line();
    if (shows(ComparisonTable::variants)) {
      write_variants(comparison, {&problem, 1}, output);
      output.skip_line();
    }
    if (shows(ComparisonTable::pairs) && !problem.pairs.empty()) {
      constexpr std::size_t most_pairs = 15;
      write_pairs(comparison, {&problem, 1}, !only && problem.pairs.size() > most_pairs, output);
      output.skip_line();
    }
    output.say(conclusion(comparison, problem));
    if (has_many) {
      output.skip_line();
    }
  }
  const TaskTable tasks(comparison);
  if (only ? only == ComparisonTable::tasks : has_many) {
    output.say({tasks_heading(tasks), ""});
    write_tasks(tasks, output);
    if (!only) {
      output.skip_line();
    }
  }
  if (only == ComparisonTable::profile) {
    output.say({profile_heading, ""});
    write_profile(tasks, output);
  }
  if (only ? only == ComparisonTable::ranks : has_many) {
    output.say({"Mean ranks over the datasets that have every variant:", ""});
    write_ranks(comparison, tasks, output);
  }
}

void write_as_data(const Comparison& comparison, std::optional<ComparisonTable> only,
                   const TableOutput& output) {
  Words notes = comparison.notes;
  for (const ProblemComparison& problem : comparison.problems) {
    std::ranges::copy(introduction(comparison, problem), std::back_inserter(notes));
    std::ranges::copy(conclusion(comparison, problem), std::back_inserter(notes));
  }
  const TaskTable tasks(comparison);
  const auto& names = comparison_table_names;
  const std::array<NamedTable, 5> tables{
      {{names[0], [&] { write_variants(comparison, comparison.problems, output); }},
       {names[1], [&] { write_pairs(comparison, comparison.problems, false, output); }},
       {names[2], [&] { write_ranks(comparison, tasks, output); }},
       {names[3], [&] { write_tasks(tasks, output); }},
       {names[4], [&] { write_profile(tasks, output); }}}};
  write_for_programs(tables, only ? std::optional(static_cast<std::size_t>(*only)) : std::nullopt,
                     notes, output);
}

}  // namespace

void write_for_programs(std::span<const NamedTable> tables, std::optional<std::size_t> only,
                        const Words& notes, const TableOutput& output) {
  output.say(notes);
  if (only || output.format != Format::json) {
    tables[only.value_or(0)].write();
    return;
  }
  for (const NamedTable& table : tables) {
    *output.tables << (&table == tables.data() ? "{" : ", ") << json_text(table.name) << ": ";
    table.write();
  }
  *output.tables << ", \"notes\": " << json_text(notes) << "}\n";
}

void write_comparison(const Results& results, const Query& query, std::optional<double> target,
                      std::optional<ComparisonTable> only, const TableOutput& output) {
  const Comparison comparison(results, query, target);
  (output.is_for_programs() ? write_as_data : write_for_people)(comparison, only, output);
}

}  // namespace trellis::analysis
