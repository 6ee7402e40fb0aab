#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "records/experiment.hpp"
#include "records/record.hpp"
#include "records/tensor_table.hpp"

namespace trellis {

inline constexpr std::int64_t format_version = 2;

using Attributes = std::map<std::string, std::string>;
/// The keys of each role by its name, and those that are `constant` or a `choice`.
using KeyLists = std::map<std::string, Words, std::less<>>;
using Layouts = std::vector<std::shared_ptr<const RecordLayout>>;

struct StoredDataset {
  std::string content_hash;
  Schema schema;
  Sampling sampling;
};

/// All that a results file holds besides the records. It needs no plugin and no data.
struct Manifest {
  struct Cell {
    std::uint64_t code = 0;
    std::uint32_t layout = 0;
    std::uint32_t dataset = 0;
    TensorRows tensors;
  };

  Attributes attributes;
  /// These six describe the whole grid, even in a shard. `columns` has a row a cell.
  std::vector<KeyColumn> columns;
  std::vector<std::uint64_t> seeds;
  std::vector<Cell> cells;
  Layouts layouts;
  std::vector<StoredDataset> datasets;
  TensorTable tensors;
  /// A row a run that belongs in this file: its place in the grid, ascending, and its id.
  std::vector<std::size_t> runs;
  std::vector<RunId> ids;

  [[nodiscard]] std::size_t cell_of(std::size_t row) const { return runs[row] / seeds.size(); }
  [[nodiscard]] const Cell& cell(std::size_t row) const { return cells[cell_of(row)]; }
  [[nodiscard]] const std::shared_ptr<const RecordLayout>& layout(std::size_t row) const {
    return layouts[cell(row).layout];
  }
};

/// Sets the attributes that the next two read. The fingerprints are by `engine` or `KIND/NAME`.
void describe_origin(Attributes& attributes, const Experiment& experiment,
                     const std::map<std::string, std::string>& fingerprints);
Experiment experiment_of(const Attributes& attributes);
std::map<std::string, std::string> fingerprints_of(const Attributes& attributes);
/// The names whose fingerprints are in both and differ.
std::vector<std::string> changed_code(const Attributes& before, const Attributes& now);

/// Whether both are of the same runs, labels, recording and code.
bool is_same_grid(const Attributes& one, const Attributes& other);
/// Whether the grid is searched by successive halving.
inline bool is_halved(const Attributes& attributes) { return attributes.contains("halving"); }
/// Whether both were asked for in the same words.
bool is_same_experiment(const Attributes& one, const Attributes& other);

/// The metrics of all layouts, and the names of their trajectories, in order of appearance.
std::vector<Metric> all_metrics(const Layouts& layouts);
std::vector<std::string> all_trajectories(const Layouts& layouts);

/// The metric that a results file adds to every run. It follows from the run's weights, so it is
/// part of no record, digest or layout.
inline constexpr std::string_view weight_count = "weight_count";
/// `all_metrics`, and `weight_count` unless a plugin measures one of that name.
std::vector<Metric> stored_metrics(const Layouts& layouts);
/// Like any metric, it is NaN for a run that failed.
double weight_count_of(Status status, std::size_t weights);

}  // namespace trellis
