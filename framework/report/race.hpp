#pragma once

#include <nlohmann/json.hpp>

#include "analysis/study.hpp"

namespace trellis::analysis {

/// The verdict and the table of methods by tasks, for these rows of a race. Null for other results,
/// and with a warning if the rows hold no race.
nlohmann::json page_race(const Results& results, const std::vector<std::size_t>& rows,
                         Words& warnings);

}  // namespace trellis::analysis
