#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <span>

#include "store/run_index.hpp"

namespace trellis::store {

/// The latest checkpoint of each unfinished run of a grid. A file holds those that were saved
/// together, and goes when the last of them is superseded. One that also holds a checkpoint of
/// another grid, code or recording stays. Any thread may call it.
class Checkpoints {
 public:
  /// New ones go to `folder`. Those that earlier grids had no use for lie in `kept_folder`.
  Checkpoints(std::filesystem::path folder, std::filesystem::path kept_folder,
              const RunIndex& index);

  void save(std::span<const Checkpoint> checkpoints);
  [[nodiscard]] std::optional<Checkpoint> load(const RunId& id) const;
  [[nodiscard]] bool has_any_of(std::span<const Record> records) const;
  void forget(std::span<const Record> records);
  /// Forgets those of the grid, and moves any others to the kept folder. Returns that if it did.
  std::filesystem::path finish();

 private:
  struct Place {
    std::filesystem::path file;
    std::uint64_t position = 0;
  };

  void remember(const RunId& id, const Place& place);
  void release(RunId id);

  std::filesystem::path folder_;
  std::filesystem::path kept_folder_;
  mutable std::mutex mutex_;
  std::map<RunId, Place> places_;
  std::map<std::filesystem::path, std::size_t> runs_in_file_;
};

}  // namespace trellis::store
