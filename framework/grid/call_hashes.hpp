#pragma once

#include <cstddef>

namespace trellis {

/// What tells lists of calls apart without their texts. A cell's are the sums over its keys.
/// Those of `none` are 0, so that most grids need to keep none.
struct CallHashes {
  /// Of the plugins that are called, and of the files that they are given.
  std::size_t plugins = 0;
  /// Of all but the real values; see `pattern_of`.
  std::size_t pattern = 0;
  /// Of all that the runs of a pack must share; see `shape_of`.
  std::size_t shape = 0;
  /// Whether `check_rounding` would refuse it in some precision.
  bool may_round_away = false;

  bool operator==(const CallHashes&) const = default;
};

}  // namespace trellis
