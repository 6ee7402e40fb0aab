#pragma once

#include <filesystem>

#include "store/file.hpp"

namespace trellis::store {

/// Creates the parts folder of a results file and holds it against other processes. At the end
/// it removes the folder if nothing else is in it.
class FolderLock {
 public:
  /// Throws an InputError if another process holds it, or if it cannot be created.
  explicit FolderLock(const std::filesystem::path& results);
  FolderLock(const FolderLock&) = delete;
  FolderLock& operator=(const FolderLock&) = delete;
  ~FolderLock();

  [[nodiscard]] std::filesystem::path folder() const { return file_.path().parent_path(); }

 private:
  File file_;
};

}  // namespace trellis::store
