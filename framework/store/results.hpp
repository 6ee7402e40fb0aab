#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <trellis/interface/metric.hpp>

#include "engine/network.hpp"
#include "engine/record.hpp"
#include "grid/grid.hpp"

namespace trellis {

/// A results file, or what a running or interrupted grid has finished. It blocks no writer.
///
/// Rows are the stored runs in grid order. Columns are read when asked for, by one thread at a
/// time and by the names that it lists.
class Results {
 public:
  /// Throws an InputError for a file that is missing, not ours, damaged or of a newer format.
  explicit Results(const std::filesystem::path& file);
  ~Results();

  [[nodiscard]] std::size_t rows() const;
  /// The runs of the whole grid: more than `rows()` if the results are partial or a shard.
  [[nodiscard]] std::size_t planned_runs() const;
  /// The attributes of `/` as text: the experiment, the digest and the provenance.
  [[nodiscard]] const std::map<std::string, std::string>& attributes() const;

  /// `seed`, then every `SECTION.KEY`, sorted.
  [[nodiscard]] const std::vector<std::string>& parameter_keys() const;
  [[nodiscard]] KeyColumn parameter(std::string_view key) const;
  [[nodiscard]] std::vector<Status> statuses() const;
  [[nodiscard]] KeyColumn messages() const;
  /// The name of the metric that ranks each run.
  [[nodiscard]] KeyColumn rankings() const;

  [[nodiscard]] std::string id(std::size_t row) const;
  [[nodiscard]] std::vector<std::string> ids(std::size_t first_row, std::size_t count) const;
  /// The first row of the one run whose id starts with `prefix`, else an InputError.
  [[nodiscard]] std::size_t find(std::string_view prefix) const;

  [[nodiscard]] const std::vector<Metric>& metrics() const;
  /// Whether the run is of a kind that has this metric, whatever became of it.
  [[nodiscard]] bool measures(std::size_t row, std::string_view name) const;
  /// NaN where a run has no such metric.
  [[nodiscard]] std::vector<double> metric(std::string_view name) const;

  [[nodiscard]] const std::vector<std::int64_t>& epochs() const;
  [[nodiscard]] const std::vector<std::string>& trajectory_names() const;
  /// [row][epoch] for `rows`, which ascend; NaN where a run recorded nothing.
  [[nodiscard]] std::vector<double> trajectory(std::string_view name,
                                               std::span<const std::size_t> rows) const;

  [[nodiscard]] std::vector<double> weights(std::size_t row) const;
  /// Throws an InputError that names the run if it is damaged.
  [[nodiscard]] StoredNetwork network(std::size_t row) const;
  /// The `DatasetFacts::content_hash` of the data that the run was trained on.
  [[nodiscard]] std::string data_hash(std::size_t row) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace trellis
