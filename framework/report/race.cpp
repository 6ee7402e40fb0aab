#include "report/race.hpp"

#include <fmt/format.h>

#include "analysis/race_verdict.hpp"

namespace trellis::analysis {

nlohmann::json page_race(const Results& results, const std::vector<std::size_t>& rows,
                         Words& warnings) try {
  if (race_key(results).empty()) {
    return {};
  }
  const RaceVerdict race(results, rows);
  nlohmann::json made = race.table;
  made.update({{"entrant", race.entrant}, {"verdict", race.verdict}, {"notes", race.notes}});
  return made;
} catch (const InputError& error) {
  warnings.push_back(fmt::format("These runs give the race no verdict: {}.", error.what()));
  return {};
}

}  // namespace trellis::analysis
