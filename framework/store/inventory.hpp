#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <span>
#include <vector>

#include "store/manifest.hpp"
#include "store/record_source.hpp"

namespace trellis::store {

/// What became of the records that one source offered. Failed runs are not counted.
struct Intake {
  /// They are not in the grid.
  std::size_t foreign = 0;
  /// The engine or a plugin has changed since.
  std::size_t outdated = 0;
  /// They lack records that are now asked for.
  std::size_t incomplete = 0;
  /// They are used, without some of what they recorded.
  std::size_t narrowed = 0;

  [[nodiscard]] std::size_t lost() const { return foreign + outdated + incomplete + narrowed; }
};

/// Knows, for each row of a manifest, where a usable record lies. It holds no record itself.
class Inventory {
 public:
  /// The manifest must outlive it.
  explicit Inventory(const Manifest& manifest);

  [[nodiscard]] const Manifest& manifest() const { return *manifest_; }

  /// Takes in the records of `source` for the rows that have none, or only a failed one.
  Intake add(const std::shared_ptr<RecordSource>& source);
  /// Takes in one more record of a source that was added.
  void add(RecordSource& source, const RecordSource::Entry& entry);

  /// The rows with this id, ascending. Any thread may call it at any time.
  [[nodiscard]] std::span<const std::uint32_t> rows_of(const RunId& id) const;
  /// The rows that have a record.
  [[nodiscard]] std::vector<std::size_t> stored_rows() const;
  /// The first row of each id that has no record, or a failed one.
  [[nodiscard]] std::vector<std::size_t> rows_to_train() const;
  [[nodiscard]] std::size_t distinct_runs() const { return distinct_runs_; }

  /// The row's record, in the row's layout.
  void read(std::size_t row, Record& record) const;

 private:
  enum class Fit : std::uint8_t { lacking, same, reordered, wider };
  struct Place {
    std::uint64_t position = 0;
    std::uint64_t size = 0;
    RecordSource* source = nullptr;
    Fit fit = Fit::lacking;
    bool has_failed = false;
    bool repeats_earlier_row = false;
  };

  [[nodiscard]] std::size_t bucket_of(const RunId& id) const;
  Fit fit(const RecordLayout& stored, const RecordLayout& wanted);
  void offer(RecordSource& source, const RecordSource::Entry& entry, Intake& intake);

  const Manifest* manifest_;
  std::vector<std::shared_ptr<RecordSource>> sources_;
  std::vector<Place> places_;
  /// Rows in the order of their ids. Ids are hashes, so their leading bits say where to look.
  std::vector<std::uint32_t> by_id_;
  std::vector<std::uint32_t> bucket_starts_;
  std::size_t distinct_runs_ = 0;
  std::uint32_t last_offered_ = 0;
  std::map<std::pair<const RecordLayout*, const RecordLayout*>, Fit> fits_;
};

}  // namespace trellis::store
