#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "records/stored_network.hpp"
#include "store/record_source.hpp"
#include "text/binary_table.hpp"

namespace trellis {

/// A results file, or what a running or interrupted grid has finished. It blocks no writer.
///
/// Rows are the stored runs in grid order. Columns are read when asked for, by one thread at a
/// time and by the names that it lists. Whatever is wrong with the file is an InputError.
class Results final : public store::RecordSource {
 public:
  enum class Parts { included, ignored };

  /// Throws for a file that is missing, not ours, damaged or of a newer format.
  explicit Results(const std::filesystem::path& path, Parts parts = Parts::included);
  ~Results() override;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::size_t rows() const { return rows_; }
  /// The runs of the whole grid: more than `rows()` if the results are partial or a shard.
  [[nodiscard]] std::size_t planned_runs() const { return planned_runs_; }
  [[nodiscard]] std::size_t planned_seeds() const { return planned_seeds_; }
  /// The attributes of `/` as text: the experiment, the digest and the provenance.
  [[nodiscard]] const Attributes& attributes() const override { return attributes_; }
  [[nodiscard]] const Layouts& layouts() const { return layouts_; }
  [[nodiscard]] const std::vector<StoredDataset>& datasets() const;
  /// By name, the data that was given from memory. Its runs can read it while this object lives.
  [[nodiscard]] const std::map<std::string, SharedBytes>& kept_tables() const {
    return kept_tables_;
  }
  /// A run's `cell` says which rows are its own. Format 1 has none.
  [[nodiscard]] const TensorTable& tensors() const;

  /// `seed`, then every `SECTION.KEY`, sorted.
  [[nodiscard]] const std::vector<std::string>& parameter_keys() const { return parameter_keys_; }
  [[nodiscard]] KeyColumn parameter(std::string_view key) const;
  /// As `parameter(key).role`, without reading the column.
  [[nodiscard]] Role role(std::string_view key) const;
  [[nodiscard]] std::vector<Status> statuses() const;
  [[nodiscard]] KeyColumn messages() const;
  /// The name of the metric that ranks each run.
  [[nodiscard]] KeyColumn rankings() const;
  [[nodiscard]] const std::vector<Metric>& metrics() const { return metrics_; }
  /// NaN where a run has no such metric.
  [[nodiscard]] std::vector<double> metric(std::string_view name) const;
  /// What the trajectories' axis counts: `epochs` or `steps`.
  [[nodiscard]] const std::string& unit() const { return layouts_.at(0)->unit; }
  /// Every epoch that some run records.
  [[nodiscard]] const std::vector<std::int64_t>& epochs() const;
  [[nodiscard]] const std::vector<std::string>& trajectory_names() const {
    return trajectory_names_;
  }
  /// [row][epoch] for `rows`, which ascend; NaN where a run recorded nothing.
  [[nodiscard]] std::vector<double> trajectory(std::string_view name,
                                               std::span<const std::size_t> rows) const;

  /// The first row of the one run whose id starts with `prefix`.
  [[nodiscard]] std::size_t find(std::string_view prefix) const;
  [[nodiscard]] std::string id(std::size_t row) const;
  [[nodiscard]] std::vector<std::string> ids(std::size_t first_row, std::size_t count) const;
  [[nodiscard]] RunId run_id(std::size_t row) const;
  /// The run's place in the grid.
  [[nodiscard]] std::size_t place(std::size_t row) const;
  [[nodiscard]] Status status(std::size_t row) const;
  [[nodiscard]] std::uint64_t seed(std::size_t row) const;
  [[nodiscard]] Settings settings(std::size_t row) const;
  [[nodiscard]] Manifest::Cell cell(std::size_t row) const;
  [[nodiscard]] std::vector<double> weights(std::size_t row) const;
  /// Whether the run is of a kind that has this metric, whatever became of it.
  [[nodiscard]] bool measures(std::size_t row, std::string_view name) const;
  /// The `DatasetFacts::content_hash` of the data that the run was trained on.
  [[nodiscard]] const std::string& data_hash(std::size_t row) const;

  void list(const Visitor& visit) const override;
  /// A record's position is its row. Its trajectories go on to the last epoch, padded with NaN.
  void read(std::uint64_t row, Record& record) const override;
  [[nodiscard]] bool uses_hdf5() const override { return true; }
  /// The record as it is now, damaged or not.
  void read_unchecked(std::size_t row, Record& record) const;
  /// Throws DamagedRun, as `read` does.
  [[nodiscard]] StoredNetwork network(std::size_t row) const;

 private:
  struct Readers;

  [[nodiscard]] const RecordLayout& layout(std::size_t row) const;
  [[nodiscard]] KeyColumn seeds() const;
  /// What is wrong with a record that was just read, or nothing.
  [[nodiscard]] std::string damage(std::size_t row, const Record& record) const;

  std::filesystem::path path_;
  std::unique_ptr<Readers> readers_;
  Attributes attributes_;
  std::size_t rows_ = 0;
  std::size_t planned_runs_ = 0;
  std::size_t planned_seeds_ = 0;
  Layouts layouts_;
  std::map<std::string, SharedBytes> kept_tables_;
  std::vector<std::string> parameter_keys_;
  std::vector<Metric> metrics_;
  std::vector<std::string> trajectory_names_;
};

}  // namespace trellis
