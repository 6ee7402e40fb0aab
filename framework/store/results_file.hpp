#pragma once

#include <filesystem>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "store/columns.hpp"
#include "store/record_source.hpp"

namespace trellis::store {

/// A finished results file, open for reading. One thread at a time may use it.
class ResultsFile final : public RecordSource {
 public:
  /// Throws an InputError for a file that is missing, not ours, damaged or of a newer format.
  explicit ResultsFile(std::filesystem::path path);
  ~ResultsFile() override;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] hid_t id() const { return file_; }
  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t planned_runs() const { return planned_runs_; }
  [[nodiscard]] std::size_t planned_seeds() const { return planned_seeds_; }
  [[nodiscard]] const Layouts& layouts() const { return layouts_; }
  const std::vector<StoredDataset>& datasets();

  [[nodiscard]] const Attributes& attributes() const override { return attributes_; }
  void list(const Visitor& visit) override;
  /// A record's position is its row. Its trajectories go on to the last epoch, padded with NaN.
  void read(std::uint64_t row, std::uint64_t size, Record& record) override;
  /// The record as it is now, damaged or not.
  void read_unchecked(std::size_t row, Record& record);

  /// Each row's place in the grid.
  [[nodiscard]] std::vector<std::uint64_t> runs() const;
  [[nodiscard]] std::vector<std::string> parameter_keys() const;
  [[nodiscard]] KeyColumn column(const std::string& path) const;
  [[nodiscard]] KeyColumn seeds() const;
  /// The first row of the one run whose id starts with `prefix`, else an InputError.
  std::size_t find(std::string_view prefix);
  /// Valid until the next call.
  std::string_view id_text(std::size_t row);
  /// Every epoch that some run records.
  const std::vector<std::int64_t>& epochs();
  /// Fills in what the row recorded among `values`, which has a place for each of those epochs.
  void read_trajectory(const std::string& name, std::size_t row, std::span<double> values);
  RunId run_id(std::size_t row);
  Status status(std::size_t row);
  Manifest::Cell cell(std::size_t row);
  std::uint64_t seed(std::size_t row);
  Settings settings(std::size_t row);
  std::vector<double> weights(std::size_t row);

  /// Calls `reading`, and reports what is wrong with the file as an InputError.
  auto guarded(const auto& reading) const {
    try {
      return reading();
    } catch (const hdf5::Error& error) {
      throw damaged(error);
    } catch (const std::out_of_range& error) {
      throw damaged(error);
    }
  }

 private:
  struct Readers;

  [[nodiscard]] InputError damaged(const std::exception& error) const;
  void check_format();
  const std::vector<std::size_t>& epoch_columns_of(std::size_t layout);
  /// What is wrong with a record that was just read, or nothing.
  std::string damage(std::size_t row, const Record& record);

  std::filesystem::path path_;
  hdf5::Handle file_;
  Attributes attributes_;
  std::size_t rows_ = 0;
  std::size_t planned_runs_ = 0;
  std::size_t planned_seeds_ = 0;
  Layouts layouts_;
  std::vector<std::string> constant_keys_;
  std::vector<StoredDataset> datasets_;
  std::unique_ptr<Readers> readers_;
};

}  // namespace trellis::store
