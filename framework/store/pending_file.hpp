#pragma once

#include <atomic>
#include <condition_variable>
#include <filesystem>
#include <future>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "store/run_index.hpp"

namespace trellis::store {

/// A results file that another thread writes under a scratch name. It follows the training row by
/// row, so that little is left to write when the last run ends.
class PendingResultsFile {
 public:
  /// Those that have a record now; or all, for which it awaits the rows to train.
  enum class Rows { stored, all };

  /// Nothing else may use HDF5 until it is finished or destroyed.
  PendingResultsFile(const RunIndex& index, std::filesystem::path path, Rows wanted);
  /// Removes the file, unless it has been renamed.
  ~PendingResultsFile();

  /// The index now has these rows' records. Any thread may call it.
  void arrive(std::span<const std::uint32_t> rows);
  /// Waits until the file is on the disk, and returns its digest.
  std::string finish();

 private:
  std::string write(std::vector<std::size_t> rows);
  void wait_for(std::size_t row);
  void close();

  const RunIndex* index_;
  std::filesystem::path path_;
  std::vector<std::atomic<bool>> is_awaited_;
  std::mutex mutex_;
  std::condition_variable news_;
  bool is_closed_ = false;
  std::future<std::string> digest_;
};

}  // namespace trellis::store
