#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "data/data_cache.hpp"
#include "engine/method_outline.hpp"
#include "engine/start.hpp"
#include "grid/grid.hpp"
#include "records/record.hpp"
#include "registry/registry.hpp"

namespace trellis {

/// What the runs of one cell have in common.
struct CellPlan {
  /// With the seed and the start it gives a run's id. Cells that differ only in their labels,
  /// recording or start share it.
  RunId identity;
  std::uint64_t code = 0;
  /// Runs of equal shape can share a pack.
  std::uint64_t shape = 0;
  /// Estimated nanoseconds a run, the same on every machine.
  double cost = 0;
  std::size_t weights = 0;
  /// Cells of equal identity have one layout, which records all that any of them asks for.
  std::shared_ptr<const RecordLayout> layout;
  std::shared_ptr<const DatasetFacts> dataset;
  std::shared_ptr<const MethodOutline> outline;
  /// Null unless its runs continue from trained weights.
  std::shared_ptr<const Start> start;
};

/// A grid whose every cell has been checked against its model, optimizer and data.
///
/// It refers to its first three arguments, which must outlive it.
class Plan {
 public:
  /// Throws a located InputError for a cell that cannot run, or is past a limit. With
  /// `threads` at 0 it uses every core.
  Plan(const Grid& grid, const Registry& registry, const DataCache& data,
       const StartSource& starts = {}, std::size_t threads = 1);

  [[nodiscard]] const Grid& grid() const { return *grid_; }
  [[nodiscard]] const Registry& registry() const { return *registry_; }
  [[nodiscard]] const DataCache& data() const { return *data_; }
  [[nodiscard]] std::span<const CellPlan> cells() const { return cells_; }
  [[nodiscard]] const CellPlan& of_run(std::size_t run) const {
    return cells_[grid_->cell_of(run)];
  }
  /// Any thread may call it.
  [[nodiscard]] std::shared_ptr<const Method> method(std::size_t cell) const;
  [[nodiscard]] RunId id(std::size_t run) const;

  /// `engine`, and `KIND/NAME` of each plugin in use, to its fingerprint.
  [[nodiscard]] const std::map<std::string, std::string>& fingerprints() const {
    return fingerprints_;
  }

 private:
  const Grid* grid_;
  const Registry* registry_;
  const DataCache* data_;
  std::vector<CellPlan> cells_;
  std::map<std::string, std::string> fingerprints_;
};

}  // namespace trellis
