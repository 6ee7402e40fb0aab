#pragma once

#include <condition_variable>
#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <thread>
#include <vector>

#include "store/assemble.hpp"

namespace trellis::store {

/// A results file that is written under a scratch name by the threads that bring its records. It
/// follows the training band by band, so that little is left to write when the last run ends.
///
/// No thread waits for its turn to write: a band that is ready early is left for the thread that
/// writes the one before it. A failure ends the writing, and is kept for `finish`.
class PendingResultsFile {
 public:
  /// Those that have a record now; or all, for which it awaits the rows to train.
  enum class Rows { stored, all };

  /// Until it is finished or destroyed, other users of HDF5 must hold `hdf5::lock`.
  PendingResultsFile(const RunIndex& index, std::filesystem::path path, Rows wanted);
  PendingResultsFile(const PendingResultsFile&) = delete;
  PendingResultsFile& operator=(const PendingResultsFile&) = delete;
  /// Removes the file, unless it has been renamed.
  ~PendingResultsFile();

  /// The index now has these rows' records. Any thread may call it, and does a share of the
  /// writing.
  void arrive(std::span<const std::uint32_t> rows);
  /// Writes the rest, waits until the file is on the disk, and returns its digest.
  std::string finish(std::size_t threads);

 private:
  using Lock = std::unique_lock<std::mutex>;

  void begin(const std::stop_token& stop);
  void drain();
  [[nodiscard]] bool has_next_band();
  [[nodiscard]] bool has_room_for_next_band() const;
  std::size_t take_next_band(Lock& lock);
  void write_ready_bands(Lock& lock);
  void attempt(Lock& lock, const std::function<void()>& work);

  const RunIndex* index_;
  std::filesystem::path path_;
  std::vector<std::size_t> rows_;
  /// Open from before the first write, so that it is told of any that fails.
  std::optional<File> file_;
  std::optional<Assembly> assembly_;

  /// Guards all the rest.
  std::mutex mutex_;
  std::condition_variable room_;
  std::exception_ptr failure_;
  /// By the manifest's rows.
  std::vector<bool> is_awaited_;
  /// The file's rows before the first that is awaited.
  std::size_t present_rows_ = 0;
  /// Empty until the assembly has begun.
  std::span<const Assembly::Band> bands_;
  std::size_t taken_bands_ = 0;
  std::size_t written_bands_ = 0;
  /// The functions that write the prepared bands.
  std::map<std::size_t, std::function<void()>> ready_;
  /// Of the bands that are taken but not written, and of those on which the disk has yet to start.
  std::size_t numbers_in_hand_ = 0;
  std::size_t unsynced_numbers_ = 0;
  std::jthread beginner_;
};

}  // namespace trellis::store
