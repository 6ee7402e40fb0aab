#pragma once

#include <cstdint>

#include <trellis/interface/pack.hpp>

#include "records/record.hpp"

namespace trellis {

/// A run that a worker has taken on.
template <class T>
struct Run {
  std::size_t index = 0;
  Lane<T> lane;
  /// Its `state` is empty before the run starts, and while a pack holds it.
  Checkpoint progress;
  /// The share of its cost that has been reported as done.
  double share_done = 0;

  [[nodiscard]] const RecordLayout& layout() const { return *progress.record.layout; }
};

}  // namespace trellis
