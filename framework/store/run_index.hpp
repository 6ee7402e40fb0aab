#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "records/manifest.hpp"
#include "store/part_file.hpp"
#include "store/record_source.hpp"

namespace trellis::store {

/// What became of the records that one source offered. Failed runs are not counted.
struct ReuseCounts {
  /// They are not in the grid.
  std::size_t foreign = 0;
  /// The engine or a plugin has changed since.
  std::size_t outdated = 0;
  /// They lack records that are now asked for.
  std::size_t incomplete = 0;
  /// They have those records, but from another monitor or metric, or from other rows.
  std::size_t remeasured = 0;
  /// They are used, without some of what they recorded.
  std::size_t narrowed = 0;

  /// They are not as they were written; failed runs count here. The first few are described.
  std::size_t damaged = 0;
  std::vector<std::string> damage;

  void operator+=(const ReuseCounts& other);
  [[nodiscard]] std::size_t lost() const {
    return foreign + outdated + incomplete + remeasured + narrowed + damaged;
  }
};

/// Knows, for each row of a manifest, where a usable record lies. It holds no record itself.
class RunIndex {
 public:
  static constexpr std::uint32_t no_row = -1;

  /// The manifest must outlive it.
  explicit RunIndex(const Manifest& manifest);

  [[nodiscard]] const Manifest& manifest() const { return *manifest_; }

  /// Takes in the records of `source` for the rows that have none, or only a failed or pruned
  /// one.
  ReuseCounts add(const std::shared_ptr<const RecordSource>& source);
  /// The same, but it copies them to `part`, which was added, so that `source` need not stay open.
  ReuseCounts copy(const RecordSource& source, PartFile& part);
  /// Writes records of the manifest's runs to `part`, which was added, and returns their first
  /// rows. Any thread may call it, and the next.
  std::vector<std::uint32_t> append(std::span<const Record> records, PartFile& part);
  [[nodiscard]] std::uint32_t first_row_of(const RunId& id, std::size_t likely_row = 0) const;

  /// The rows that have a record.
  [[nodiscard]] std::vector<std::size_t> stored_rows() const;
  /// The first row of each id that has no record, or a failed or pruned one.
  [[nodiscard]] std::vector<std::size_t> rows_to_train() const;
  /// Takes the pruned runs as final, unless another run is still to be trained.
  void accept_pruned();
  [[nodiscard]] std::size_t distinct_runs() const { return distinct_runs_; }

  /// The row's record, in the row's layout.
  void read(std::size_t row, Record& record) const;
  /// As `RecordSource::uses_hdf5`, for that.
  [[nodiscard]] bool uses_hdf5(std::size_t row) const {
    return places_[places_[row].first_row].source->uses_hdf5();
  }

 private:
  enum class Fit : std::uint8_t { lacking, other_sources, same, reordered, wider };
  struct Place {
    std::uint64_t position = 0;
    const RecordSource* source = nullptr;
    /// Of rows with one id, only the first has a record.
    std::uint32_t first_row = 0;
    Fit fit = Fit::lacking;
    bool has_failed = false;
    bool is_pruned = false;

    [[nodiscard]] bool is_open() const { return source == nullptr || has_failed || is_pruned; }
  };

  /// The first row that a record could fill, if `fit` is not `lacking`.
  struct Match {
    std::uint32_t row = 0;
    Fit fit = Fit::lacking;
  };

  [[nodiscard]] std::size_t slot_of(const RunId& id) const;
  Fit fit(const RecordLayout& stored, const RecordLayout& wanted);
  Match match(const RecordSource::Entry& entry, ReuseCounts& counts);
  void place(const RecordSource& source, const RecordSource::Entry& entry, const Match& match);

  const Manifest* manifest_;
  std::vector<std::shared_ptr<const RecordSource>> sources_;
  std::vector<Place> places_;
  std::mutex appending_;
  /// First rows by id, with open addressing: a node for each of a million runs costs a second.
  std::vector<std::uint32_t> slots_;
  std::size_t distinct_runs_ = 0;
  std::uint32_t last_matched_ = 0;
  std::map<std::pair<const RecordLayout*, const RecordLayout*>, Fit> fits_;
};

}  // namespace trellis::store
