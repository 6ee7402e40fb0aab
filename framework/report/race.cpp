#include "report/race.hpp"

#include <fmt/format.h>

#include "analysis/race_verdict.hpp"

namespace trellis::analysis {

nlohmann::json page_race(const Results& results, const std::vector<std::size_t>& rows,
                         Words& warnings) try {
  if (race_key(results).empty()) {
    return {};
  }
  const Query query{.rows = rows, .compared = race_key(results)};
  const Comparison comparison(results, query, std::nullopt);
  const TaskTable table(comparison);
  const std::string& entrant = results.attributes().at(race_entrant_attribute);
  const RaceVerdict race(comparison, table, entrant);
  Words notes = comparison.notes;
  notes.insert(notes.end(), race.warnings.begin(), race.warnings.end());
  nlohmann::json made = table;
  made.update({{"entrant", entrant}, {"verdict", race.verdict}, {"notes", notes}});
  return made;
} catch (const InputError& error) {
  warnings.push_back(fmt::format("These runs give the race no verdict: {}.", error.what()));
  return {};
}

}  // namespace trellis::analysis
