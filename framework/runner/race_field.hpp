#pragma once

#include "registry/registry.hpp"
#include "runner/race_suite.hpp"

// Who meets whom in a race, and on which tasks.
namespace trellis::runner {

inline constexpr std::array raced_kinds{Kind::optimizer, Kind::transform, Kind::activation,
                                        Kind::layer};

/// The learning rate of a method on a task, or what stands in for it.
struct TunedKey {
  /// Empty if there is nothing to tune.
  std::string key;
  /// The value that it would have without tuning.
  double centre = 1;
  Range range;
};

struct RaceField {
  /// The section whose labels name the methods.
  std::string section;
  /// The entrant, and then its rivals.
  std::vector<RaceMethod> methods;
  /// Those that suit every method, without the keys that the methods replace.
  std::vector<RaceTask> tasks;
  /// [method][task]
  std::vector<std::vector<TunedKey>> tuned;
  /// Say what was left out or added, a line each.
  std::string notes;
  /// All but the text of the race's experiment.
  Experiment experiment;
};

/// Without calls `against`, the rivals are those of `share/trellis/rivals.ini`. Each of `overrides`
/// is `SECTION.KEY=VALUE`. Throws an InputError if there can be no race.
RaceField race_field(const std::string& entrant, const Words& against,
                     const std::filesystem::path& suite, const Words& overrides,
                     const Registry& registry);

}  // namespace trellis::runner
