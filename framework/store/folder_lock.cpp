#include "store/folder_lock.hpp"

#include <fcntl.h>

#include <system_error>

#include <fmt/format.h>

#include "store/part.hpp"

namespace trellis::store {
namespace {

File acquire_lock(const std::filesystem::path& results) try {
  const auto folder = parts_folder(results);
  // A holder that ends removes its lock and folder, perhaps between two of these steps.
  while (true) {
    create_directories(folder);
    auto file = File::open_if_present(folder / "lock", O_RDWR | O_CREAT);
    if (file && !file->try_lock()) {
      throw InputError(
          fmt::format("another trellis is writing {}; wait for it, or choose another file with -o",
                      results.string()));
    }
    if (file && file->is_in_place()) {
      return std::move(*file);
    }
  }
} catch (const std::system_error& error) {
  throw InputError(fmt::format("cannot write {}: {}", results.string(), error.code().message()));
}

}  // namespace

FolderLock::FolderLock(const std::filesystem::path& results) : file_(acquire_lock(results)) {}

FolderLock::~FolderLock() {
  std::error_code not_empty;
  remove(file_.path(), not_empty);
  file_.close();  // on NFS an open file lingers under another name, and would keep the folder
  remove(folder(), not_empty);
}

}  // namespace trellis::store
