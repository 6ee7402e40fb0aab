#pragma once

#include <set>

#include <nlohmann/json.hpp>

#include "analysis/report/shortlist.hpp"
#include "registry/registry.hpp"

namespace trellis::analysis {

/// Rounded, to keep the page small. The library writes null for what is not finite.
double to_digits(double value, int digits);

/// What the models draw of the median run of the leading settings, in at most `budget` bytes. Adds
/// to `notes` why some pictures are missing, or may mislead.
nlohmann::json draw_pictures(const Study& study, std::span<const Candidate> candidates,
                             const Registry& registry, std::size_t budget,
                             std::set<std::string>& notes);

}  // namespace trellis::analysis
