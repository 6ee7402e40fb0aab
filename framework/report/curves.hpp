#pragma once

#include <nlohmann/json.hpp>

#include "report/shortlist.hpp"

namespace trellis::analysis {

/// By setting, the curves of `metrics` for as many of the first candidates as fit in about `budget`
/// bytes. A point is [tick, median, q1, q3, mean], or [tick, value] for a lone run.
nlohmann::json page_curves(const Study& study, std::span<const Candidate> candidates,
                           const Words& metrics, std::size_t budget);

}  // namespace trellis::analysis
