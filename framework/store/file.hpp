#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace trellis::store {

/// An open file. A failure is a `std::system_error` that names it.
class File {
 public:
  /// `flags` are those of open(2).
  File(std::filesystem::path path, int flags);
  File(File&& other) noexcept
      : path_(std::move(other.path_)), descriptor_(std::exchange(other.descriptor_, -1)) {}
  ~File() { close(); }

  /// Nothing if there is no such file, or no such folder to create it in.
  static std::optional<File> open_if_present(const std::filesystem::path& path, int flags);

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  [[nodiscard]] std::uint64_t size() const;
  /// False if the file ends first.
  [[nodiscard]] bool read(std::uint64_t position, std::span<char> bytes) const;
  void write(std::uint64_t position, std::string_view bytes) const;
  void close() noexcept;
  /// Waits until what was written is on the disk.
  void sync() const;
  /// Has the disk start on that. A failure is left for `sync` to report.
  void start_sync() const noexcept;
  /// False if another process holds the lock, and true where there are no locks. It lasts until the
  /// file is closed.
  [[nodiscard]] bool try_lock() const;
  /// Whether its path still names it.
  [[nodiscard]] bool is_in_place() const;

 private:
  [[noreturn]] void fail(std::string_view action) const;

  std::filesystem::path path_;
  int descriptor_;
};

/// Waits until the names in `folder` are on the disk.
void sync_folder(const std::filesystem::path& folder);

/// The files of `folder` that are named by a number and `extension`, in the numbers' order.
std::vector<std::filesystem::path> numbered_files(const std::filesystem::path& folder,
                                                  std::string_view extension);
/// The name that follows them.
std::filesystem::path next_numbered_file(const std::filesystem::path& folder,
                                         std::string_view extension);

}  // namespace trellis::store
