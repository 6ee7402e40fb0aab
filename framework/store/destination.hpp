#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "store/folder_lock.hpp"
#include "store/inventory.hpp"

namespace trellis::store {

/// What is already stored of a manifest's runs.
struct Survey {
  /// Runs of equal id count once.
  std::size_t runs = 0;
  /// Those that are missing, failed or stale, by their place in the grid.
  std::vector<std::size_t> to_train;
  /// What becomes of the runs that the destination holds now, and of those that it borrows.
  Intake intake;
  Intake borrowed;
  /// `engine` or `KIND/NAME`, for the code that made some of them stale.
  std::vector<std::string> changed_code;
  /// Whether the finished file is already the one asked for.
  bool is_up_to_date = false;
};

/// Looks without locking or changing anything. Runs in `lenders` count as stored.
Survey survey(const std::filesystem::path& results, const Manifest& manifest,
              std::span<const std::filesystem::path> lenders);

/// The file's digest if it holds the whole grid, undamaged, and no other work is under way.
std::optional<std::string> digest_if_finished(const std::filesystem::path& results,
                                              const Manifest& manifest);

/// A results file in the making, held by one process at a time.
///
/// Whenever the process ends, every run that `add` has taken is in a part, and the file under the
/// final name is whole: the old one or the new one.
class Destination {
 public:
  struct Outcome {
    std::string digest;
    /// New files that hold runs which the results no longer do.
    std::vector<std::filesystem::path> kept;
    /// The folder to which checkpoints that do not fit the grid have been moved, if any were.
    std::filesystem::path kept_checkpoints;
  };

  /// Throws as a FolderLock does, and an InputError if a file that is not a result is in the
  /// way. It also takes runs from `lenders`, which it only reads, one at a time. The manifest must
  /// outlive it.
  Destination(const std::filesystem::path& results, const Manifest& manifest,
              std::span<const std::filesystem::path> lenders);
  ~Destination();

  [[nodiscard]] const Survey& survey() const;

  /// From now on readers see this grid, and any thread may call the next three.
  void begin();
  void add(std::span<const Record> records);
  void save(std::span<const Checkpoint> checkpoints);
  [[nodiscard]] std::optional<Checkpoint> checkpoint(const RunId& id) const;

  /// Waits until all that was added is on the disk.
  void sync();
  /// Puts the finished file in place and removes the parts.
  Outcome finish();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace trellis::store
