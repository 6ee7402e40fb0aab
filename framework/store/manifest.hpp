#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "engine/plan.hpp"
#include "engine/record.hpp"
#include "grid/grid.hpp"

namespace trellis::store {

inline constexpr std::int64_t format_version = 2;

using Attributes = std::map<std::string, std::string>;
using Layouts = std::vector<std::shared_ptr<const RecordLayout>>;

struct StoredDataset {
  std::string content_hash;
  Schema schema;
};

/// All that a results file holds besides the records. It needs no plugin and no data.
struct Manifest {
  struct Cell {
    std::uint64_t code = 0;
    std::uint32_t layout = 0;
    std::uint32_t dataset = 0;
  };

  Attributes attributes;
  /// These five describe the whole grid, even in a shard. `columns` has a row a cell.
  std::vector<KeyColumn> columns;
  std::vector<std::uint64_t> seeds;
  std::vector<Cell> cells;
  Layouts layouts;
  std::vector<StoredDataset> datasets;
  /// A row a run that belongs in this file: its place in the grid, ascending, and its id.
  std::vector<std::size_t> runs;
  std::vector<RunId> ids;

  [[nodiscard]] std::size_t cell_of(std::size_t row) const { return runs[row] / seeds.size(); }
  [[nodiscard]] const Cell& cell(std::size_t row) const { return cells[cell_of(row)]; }
  [[nodiscard]] const std::shared_ptr<const RecordLayout>& layout(std::size_t row) const {
    return layouts[cell(row).layout];
  }
};

/// The manifest of `runs` of the plan's grid. `provenance` adds to its attributes.
Manifest make_manifest(const Experiment& experiment, const Plan& plan,
                       std::vector<std::size_t> runs, Attributes provenance);

/// The experiment that `make_manifest` was given.
Experiment experiment_of(const Attributes& attributes);
std::map<std::string, std::string> fingerprints_of(const Attributes& attributes);
/// The names whose fingerprints are in both and differ.
std::vector<std::string> changed_code(const Attributes& before, const Attributes& now);

/// Whether both are of the same runs, labels, recording and code.
bool is_same_grid(const Attributes& one, const Attributes& other);
/// Whether both ask for the same file, so that one need not be rewritten for the other.
bool is_same_request(const Attributes& one, const Attributes& other);

/// The size of the finished file, if every run goes on to its last epoch.
double expected_bytes(const Manifest& manifest, const Plan& plan);

/// The metrics of all layouts, and the names of their trajectories, in order of appearance.
std::vector<Metric> all_metrics(const Layouts& layouts);
std::vector<std::string> all_trajectories(const Layouts& layouts);

}  // namespace trellis::store
