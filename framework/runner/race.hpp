#pragma once

#include "runner/options.hpp"

namespace trellis::runner {

struct Race {
  /// The call of an optimizer, a transform, an activation or a layer.
  std::string entrant;
  /// Lists of calls. Without any, the rivals are the usual ones of the entrant's kind.
  Words against;
  /// A folder with an INI file for each task; by default the one that is installed.
  std::optional<std::filesystem::path> suite;
  /// Whether each task trains for only a quarter of its length.
  bool is_quick = false;
};

/// Tunes the learning rate of the entrant and of its rivals on each task, with the same number of
/// tries and the same seeds. Returns the results file, which `analysis::write_race` reads.
///
/// Runs that this file holds, or another `race-*.h5` beside it, are not trained again.
std::filesystem::path race(const Race& asked, const Options& options = {});

}  // namespace trellis::runner
