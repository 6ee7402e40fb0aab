#pragma once

#include <array>
#include <optional>

#include "analysis/task_table.hpp"

namespace trellis::analysis {

/// The attributes by which a results file says that it is a race: the parameter whose values are
/// the methods, and the entrant's value.
inline constexpr auto race_key_attribute = "race_key";
inline constexpr auto race_entrant_attribute = "race_entrant";

/// The entrant of a race against one rival, over all tasks.
struct Duel {
  enum class Outcome { no_difference, better, worse };

  std::string rival;
  /// The tasks on which the entrant's median is better, and worse, by at least 1%.
  std::size_t tasks_ahead = 0;
  std::size_t tasks_behind = 0;
  /// The median over the tasks of the entrant's result divided by the rival's.
  double ratio = no_value;
  /// Corrected for the number of rivals.
  double p = no_value;
  Outcome outcome = Outcome::no_difference;
};

struct RaceVerdict {
  /// Of these rows of a race's results, which must outlive it.
  RaceVerdict(const Results& results, std::vector<std::size_t> rows);

  /// A value of the compared key.
  std::string entrant;
  Comparison comparison;
  TaskTable table;
  /// In the order of the table's methods.
  std::vector<Duel> duels;
  /// One sentence.
  std::string verdict;
  /// The comparison's, and what could make the verdict unfair.
  Words notes;
};

enum class RaceTable { tasks, profile, rivals };
inline constexpr std::array<std::string_view, 3> race_table_names{"tasks", "profile", "rivals"};

/// The parameter whose values are a race's methods; empty if the results are not a race's.
std::string race_key(const Results& results);

/// Writes `only` one table, or all of them; and the verdict. CSV holds the tasks, unless told.
void write_race(const Results& results, std::optional<RaceTable> only, const TableOutput& output);

}  // namespace trellis::analysis
