#pragma once

#include <optional>
#include <vector>

#include "grid/grid.hpp"
#include "records/manifest.hpp"

namespace trellis::runner {

/// The cells of an experiment's grid that were chosen, to be trained on their validation rows too.
struct Refit {
  /// Ascending, and only one of those that differ just in their validation fold.
  std::vector<std::size_t> cells;
  /// For each, the epochs or steps to train for instead of stopping early, or -1 to keep its own.
  std::vector<std::int64_t> lengths;

  /// The one that made a file, if any did.
  static std::optional<Refit> of(const Attributes& attributes);
  /// Sets the attributes that `of` reads.
  void describe(Attributes& attributes) const;
};

/// The grid of the refitted runs, from the experiment's whole grid; that itself without a `refit`.
Grid refitted(Grid grid, const std::optional<Refit>& refit, const Registry& registry);

}  // namespace trellis::runner
