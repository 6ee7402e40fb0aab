#include "store/file.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include <fmt/format.h>

namespace trellis::store {

namespace fs = std::filesystem;

File::File(fs::path path, int flags)
    : path_(std::move(path)), descriptor_(::open(path_.c_str(), flags | O_CLOEXEC, 0666)) {
  if (descriptor_ < 0) {
    fail("open");
  }
}

void File::close() noexcept {
  if (descriptor_ >= 0) {
    ::close(std::exchange(descriptor_, -1));
  }
}

std::optional<File> File::open_if_present(const fs::path& path, int flags) {
  try {
    return File(path, flags);
  } catch (const std::system_error& error) {
    if (error.code() != std::errc::no_such_file_or_directory) {
      throw;
    }
    return std::nullopt;
  }
}

void File::fail(std::string_view action) const {
  const int cause = errno;
  throw std::system_error(cause, std::generic_category(),
                          fmt::format("cannot {} {}", action, path_.string()));
}

std::uint64_t File::size() const {
  struct stat status {};
  if (::fstat(descriptor_, &status) != 0) {
    fail("read");
  }
  return status.st_size;
}

bool File::read(std::uint64_t position, std::span<char> bytes) const {
  while (!bytes.empty()) {
    const auto done =
        ::pread(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(position));
    if (done < 0) {
      fail("read");
    }
    if (done == 0) {
      return false;
    }
    bytes = bytes.subspan(done);
    position += done;
  }
  return true;
}

void File::write(std::uint64_t position, std::string_view bytes) const {
  // A longer write takes huge pages, which are seldom at hand and cost up to seven times as much.
  constexpr std::size_t longest = 1 << 18;
  while (!bytes.empty()) {
    const auto done = ::pwrite(descriptor_, bytes.data(), std::min(bytes.size(), longest),
                               static_cast<off_t>(position));
    if (done < 0) {
      fail("write");
    }
    bytes.remove_prefix(done);
    position += done;
  }
}

void File::start_sync() const noexcept {
  ::sync_file_range(descriptor_, 0, 0, SYNC_FILE_RANGE_WRITE);
}

void File::sync() const {
  // EINVAL: this file system has nothing to wait for, as some have for folders.
  if (::fsync(descriptor_) != 0 && errno != EINVAL) {
    fail("write");
  }
}

bool File::try_lock() const {
  return ::flock(descriptor_, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK;
}

bool File::is_in_place() const {
  struct stat opened {};
  struct stat named {};
  return ::fstat(descriptor_, &opened) == 0 && ::stat(path_.c_str(), &named) == 0 &&
         opened.st_ino == named.st_ino;
}

void sync_folder(const fs::path& folder) { File(folder, O_RDONLY | O_DIRECTORY).sync(); }

std::vector<fs::path> numbered_files(const fs::path& folder, std::string_view extension) {
  std::vector<fs::path> files;
  std::error_code no_folder;
  for (const auto& entry : fs::directory_iterator(folder, no_folder)) {
    const std::string stem = entry.path().stem();
    if (entry.path().extension() == extension &&
        stem.find_first_not_of("0123456789") == std::string::npos) {
      files.push_back(entry.path());
    }
  }
  std::ranges::sort(files);
  return files;
}

fs::path next_numbered_file(const fs::path& folder, std::string_view extension) {
  const auto files = numbered_files(folder, extension);
  const auto last = files.empty() ? 0 : std::stoull(files.back().stem());
  return folder / fmt::format("{:09}{}", last + 1, extension);
}

}  // namespace trellis::store
