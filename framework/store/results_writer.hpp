#pragma once

#include <atomic>
#include <filesystem>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "store/checkpoints.hpp"
#include "store/folder_lock.hpp"
#include "store/pending_file.hpp"
#include "store/reuse_plan.hpp"

namespace trellis::store {

/// A results file in the making, held by one process at a time.
///
/// Whenever the process ends, every run that `add` has taken is in a part, and the file under the
/// final name is whole: the old one or the new one.
class ResultsWriter {
 public:
  struct Outcome {
    std::string digest;
    /// New files that hold runs which the results no longer do.
    std::vector<std::filesystem::path> kept;
    /// The folder to which checkpoints that do not fit the grid have been moved, if any were.
    std::filesystem::path kept_checkpoints;
  };

  /// Throws as a FolderLock does, and an InputError if a file that is not a result is in the way.
  /// It also takes runs from `other_files`, which it only reads. The manifest must outlive it.
  ResultsWriter(const std::filesystem::path& results, const Manifest& manifest,
                std::span<const std::filesystem::path> other_files);

  [[nodiscard]] const ReusePlan& reuse() const { return reuse_; }

  /// From now on readers see this grid, and any thread may call the next three.
  void begin();
  void add(std::span<const Record> records);
  void save(std::span<const Checkpoint> checkpoints);
  [[nodiscard]] std::optional<Checkpoint> checkpoint(const RunId& id) const {
    return checkpoints_.load(id);
  }

  /// For `RungRecords`. It goes with the parts.
  [[nodiscard]] std::filesystem::path rungs_folder() const { return lock_.folder() / "rungs"; }

  /// Waits until all that was added is on the disk.
  void sync() { part_->sync(); }
  /// Puts the finished file in place and removes the parts.
  Outcome finish(std::size_t threads);

 private:
  void sync_new_records();
  void check_syncs() const;
  [[nodiscard]] std::filesystem::path keep_runs_of(const PartFile& part) const;
  [[nodiscard]] std::filesystem::path keep_old_file() const;

  FolderLock lock_;
  std::filesystem::path path_;
  std::filesystem::path scratch_;
  ReusePlan reuse_;
  Checkpoints checkpoints_;
  std::shared_ptr<PartFile> part_;
  mutable std::mutex mutex_;
  std::atomic<bool> has_unsynced_ = false;
  std::exception_ptr sync_failure_;
  std::optional<PendingResultsFile> pending_;
  std::jthread syncer_;
};

}  // namespace trellis::store
