#pragma once

#include <span>
#include <string>
#include <vector>

#include "analysis/report/shortlist.hpp"
#include "registry/registry.hpp"

namespace trellis::analysis {

struct Pictures {
  /// As JSON: a run of a setting, with its figures.
  std::vector<std::string> runs;
  /// Why some are missing, or may mislead.
  std::vector<std::string> notes;
};

/// What the models draw of the median run of the leading settings, in at most `budget` bytes.
Pictures draw_pictures(const Study& study, ScoreBook& book, std::span<const Candidate> candidates,
                       const Registry& registry, std::size_t budget);

}  // namespace trellis::analysis
