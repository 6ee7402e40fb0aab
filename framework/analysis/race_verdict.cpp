#include "analysis/race_verdict.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "analysis/comparison_tables.hpp"
#include "analysis/verdict.hpp"

namespace trellis::analysis {
namespace {

constexpr std::array<std::string_view, 3> outcome_names{"no difference found", "better", "worse"};

/// Medians that are closer than this share are a tie, however steady the difference is.
constexpr double least_difference = 0.01;

/// As "a, b and c".
std::string in_prose(const Words& items, std::string_view last = "and") {
  return items.size() == 1
             ? items[0]
             : fmt::format("{} {} {}", fmt::join(items.begin(), items.end() - 1, ", "), last,
                           items.back());
}

/// What the seeds of each task say of the entrant against one rival.
class DuelEvidence {
 public:
  void add(const ProblemComparison& problem, const VariantPair& pair, bool is_entrant_first) {
    const Variant& entrant = problem.variants[is_entrant_first ? pair.first : pair.second];
    const Variant& rival = problem.variants[is_entrant_first ? pair.second : pair.first];
    // Two failures are level too.
    const double ratio = entrant.median == rival.median ? 1 : entrant.median / rival.median;
    ratios_.push_back(std::isnan(ratio) ? 1 : ratio);
    if (std::abs(ratios_.back() - 1) < least_difference || pair.pairs == 0) {
      leads_.push_back(0);
      highest_p_ = 1;
      return;
    }
    ++(entrant.rank < rival.rank ? duel_.tasks_ahead : duel_.tasks_behind);
    leads_.push_back(is_entrant_first ? pair.share_won - 0.5 : 0.5 - pair.share_won);
    tasks_favouring_ += pair.favours_first == is_entrant_first ? 1 : 0;
    highest_p_ = std::max(highest_p_, std::isnan(pair.p) ? 1 : pair.p);
  }

  /// With the outcome that a significant `p` would give, which is not corrected yet.
  ///
  /// A task is one observation (Demšar 2006): the share of seeds on which the entrant is ahead. Too
  /// few tasks could never show a difference so. Then the seeds of every task must show it.
  Duel tested(bool has_enough_tasks) {
    bool is_ahead = tasks_favouring_ == leads_.size();
    duel_.p = !leads_.empty() && (is_ahead || tasks_favouring_ == 0) ? highest_p_ : 1;
    if (has_enough_tasks) {
      const PairedTest test = signed_rank_test(leads_);
      duel_.p = test.p;
      is_ahead = !test.leans_negative;
    }
    duel_.outcome = is_ahead ? Duel::Outcome::better : Duel::Outcome::worse;
    duel_.ratio = quartiles(ratios_).median;
    return duel_;
  }

 private:
  Duel duel_;
  std::vector<double> ratios_;
  std::vector<double> leads_;
  std::size_t tasks_favouring_ = 0;
  double highest_p_ = 0;
};

std::vector<Duel> duels_of(const Comparison& comparison, const TaskTable& table,
                           const std::string& entrant, bool has_enough_tasks) {
  std::map<std::string, DuelEvidence> evidence;
  for (const ProblemComparison& problem : comparison.problems) {
    for (const VariantPair& pair : problem.pairs) {
      const std::string first = variant_name(comparison, problem.variants[pair.first]);
      const std::string second = variant_name(comparison, problem.variants[pair.second]);
      if (first == entrant || second == entrant) {
        evidence[first == entrant ? second : first].add(problem, pair, first == entrant);
      }
    }
  }
  std::vector<Duel> duels;
  std::vector<double> p_values;
  for (const TaskTable::Method& method : table.methods) {
    if (method.name != entrant) {
      duels.push_back(evidence[method.name].tested(has_enough_tasks));
      duels.back().rival = method.name;
      p_values.push_back(duels.back().p);
    }
  }
  p_values = holm(p_values);
  for (std::size_t index = 0; index < duels.size(); ++index) {
    Duel& duel = duels[index];
    duel.p = p_values[index];
    duel.outcome = duel.p < significance ? duel.outcome : Duel::Outcome::no_difference;
  }
  return duels;
}

std::string outcomes_in_words(const std::vector<Duel>& duels, const std::string& entrant) {
  std::array<Words, 3> rivals;
  for (const Duel& duel : duels) {
    rivals.at(static_cast<std::size_t>(duel.outcome)).push_back(duel.rival);
  }
  const auto& [level, beaten, stronger] = rivals;
  Words differences;
  if (!beaten.empty()) {
    differences.push_back("better than " + in_prose(beaten));
  }
  if (!stronger.empty()) {
    differences.push_back("worse than " + in_prose(stronger));
  }
  if (differences.empty()) {
    return fmt::format("no difference found between {} and {}", entrant, in_prose(level, "or"));
  }
  return fmt::format("{} is {}{}", entrant, fmt::join(differences, ", but "),
                     level.empty() ? "" : "; no difference found from " + in_prose(level, "or"));
}

/// For each method, the tasks on which its best setting is the first or last that was tried.
std::map<std::string, Words> tasks_at_edge(const Comparison& comparison, const TaskTable& table) {
  std::map<std::string, Words> found;
  for (std::size_t task = 0; task < table.tasks.size(); ++task) {
    for (const Variant& variant : comparison.problems[task].variants) {
      if (const Words edges = edges_of(comparison.study, variant); !edges.empty()) {
        found[variant_name(comparison, variant)].push_back(
            fmt::format("{} ({})", table.tasks[task].name, fmt::join(edges, "; ")));
      }
    }
  }
  return found;
}

void write_duels(const std::vector<Duel>& duels, const TableOutput& output) {
  OutputTable table{duels.size()};
  table.add("rival", [&](auto row) { return std::string_view(duels[row].rival); });
  table.add("tasks_ahead", [&](auto row) { return duels[row].tasks_ahead; });
  table.add("tasks_behind", [&](auto row) { return duels[row].tasks_behind; });
  table.add("ratio", [&](auto row) { return duels[row].ratio; });
  table.add("p_holm", [&](auto row) { return duels[row].p; });
  table.add("outcome", [&](auto row) {
    return outcome_names.at(static_cast<std::size_t>(duels[row].outcome));
  });
  output.write(table);
}

}  // namespace

RaceVerdict::RaceVerdict(const Results& results, std::vector<std::size_t> rows)
    : entrant(results.attributes().at(race_entrant_attribute)),
      comparison(results, {.rows = std::move(rows), .compared = race_key(results)}, std::nullopt),
      table(comparison),
      notes(comparison.notes) {
  const std::size_t needed = fewest_pairs(table.methods.size() - 1);
  const std::size_t tasks = table.tasks.size();
  duels = duels_of(comparison, table, entrant, tasks >= needed);
  if (duels.empty()) {
    throw InputError(fmt::format("{} has no rival in these results", entrant));
  }
  if (tasks < needed) {
    notes.push_back(fmt::format(
        "With fewer than {} tasks, a difference counts only if it is significant on each of them.",
        needed));
  }
  if (const std::size_t seeds = results.planned_seeds(); tasks < needed && seeds < needed) {
    notes.push_back(fmt::format("Warning: that takes at least {} seeds here.", needed));
  }
  Words at_edge;
  for (const auto& [method, places] : tasks_at_edge(comparison, table)) {
    at_edge.push_back(fmt::format("{} on {}", method, counted(places.size(), "task")));
    notes.push_back(fmt::format("Warning: {} may do better past the edge of the search on {}.",
                                method, in_prose(places)));
  }
  verdict = fmt::format(
      "Verdict over {}: {}{}.", counted(tasks, "task"), outcomes_in_words(duels, entrant),
      at_edge.empty() ? ""
                      : fmt::format(" (the best setting lay at the edge of the search for {})",
                                    in_prose(at_edge)));
}

std::string race_key(const Results& results) {
  const auto key = results.attributes().find(race_key_attribute);
  return key == results.attributes().end() ? "" : key->second;
}

void write_race(const Results& results, std::optional<RaceTable> only, const TableOutput& output) {
  const RaceVerdict race(results, indices(results.rows()));
  const TaskTable& table = race.table;
  Words notes = race.notes;
  notes.push_back(race.verdict);
  const std::array<NamedTable, 3> tables{
      {{race_table_names[0], [&] { write_tasks(table, output); }},
       {race_table_names[1], [&] { write_profile(table, output); }},
       {race_table_names[2], [&] { write_duels(race.duels, output); }}}};
  const auto chosen = only ? std::optional(static_cast<std::size_t>(*only)) : std::nullopt;
  if (output.is_for_programs()) {
    write_for_programs(tables, chosen, notes, output);
    return;
  }
  const std::array<std::string, 3> headings{
      tasks_heading(table), profile_heading,
      race.entrant +
          " against each rival; ratio is its result over the rival's, in the median task:"};
  for (std::size_t index = 0; index < tables.size(); ++index) {
    if (chosen.value_or(index) == index) {
      output.say({headings.at(index), ""});
      tables.at(index).write();
      output.skip_line();
    }
  }
  output.say(notes);
}

}  // namespace trellis::analysis
