#pragma once

#include <cstdint>

#include <trellis/interface/pack.hpp>

#include "engine/start.hpp"
#include "records/record.hpp"

namespace trellis {

/// A run that a worker has taken on.
template <class T>
struct Run {
  std::size_t index = 0;
  Lane<T> lane;
  /// Null unless it continues from trained weights.
  const Start* start = nullptr;
  /// Its seed's place among those of the grid.
  std::size_t seed_place = 0;
  /// Its `state` is empty before the run starts, and while a pack holds it.
  Checkpoint progress;
  /// The share of its cost that has been reported as done.
  double share_done = 0;

  [[nodiscard]] const RecordLayout& layout() const { return *progress.record.layout; }
};

}  // namespace trellis
