#pragma once

#include <filesystem>
#include <thread>

#include <trellis/error.hpp>

#include "store/file.hpp"

namespace trellis::store {

struct CannotWrite : InputError {
  using InputError::InputError;
};

/// Creates the parts folder of a results file and holds it against other processes. At the end
/// it removes the folder if nothing else is in it.
///
/// Some cluster file systems have no locks, or locks that each machine keeps to itself. So a holder
/// also makes a scratch folder that is named after its process, and touches it every second. To
/// take over from a dead holder is to remove that folder: should the holder live after all, it has
/// nothing left to rename into place.
class FolderLock {
 public:
  /// Throws an InputError if another process holds it, and CannotWrite if it cannot be created.
  explicit FolderLock(const std::filesystem::path& results);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock() { release(); }

  [[nodiscard]] std::filesystem::path folder() const { return file_.path().parent_path(); }
  [[nodiscard]] const std::filesystem::path& scratch_folder() const { return scratch_folder_; }
  /// Throws if another process has taken over.
  void check_held() const;

 private:
  void claim(const std::filesystem::path& results);
  void release();

  File file_;
  std::filesystem::path scratch_folder_;
  std::jthread heartbeat_;
};

}  // namespace trellis::store
