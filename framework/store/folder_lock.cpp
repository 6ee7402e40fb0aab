#include "store/folder_lock.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <fstream>
#include <iterator>
#include <sstream>
#include <system_error>

#include <fmt/format.h>

#include "records/digest.hpp"
#include "store/part_file.hpp"
#include "store/ticker.hpp"

namespace trellis::store {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view holder_extension = ".writer";
constexpr std::chrono::seconds heartbeat_interval{1};
constexpr std::chrono::seconds longest_silence{10};

InputError in_use(const fs::path& results) {
  return InputError(
      fmt::format("another trellis is writing {}; wait for it, or choose another file with -o",
                  results.string()));
}

CannotWrite cannot_write(const fs::path& results, const std::system_error& error) {
  return CannotWrite(fmt::format("cannot write {}: {}", results.string(), error.code().message()));
}

File acquire_lock(const fs::path& results) try {
  const auto folder = parts_folder(results);
  // A holder that ends removes its lock and folder, perhaps between two of these steps.
  while (true) {
    create_directories(folder);
    auto file = File::open_if_present(folder / "lock", O_RDWR | O_CREAT);
    if (file && !file->try_lock()) {
      throw in_use(results);
    }
    if (file && file->is_in_place()) {
      return std::move(*file);
    }
  }
} catch (const std::system_error& error) {
  throw cannot_write(results, error);
}

std::string first_line(const fs::path& path) {
  std::string line;
  std::getline(std::ifstream(path), line);
  return line;
}

/// The same for all processes that can see one another by their numbers.
std::string machine_name() {
  std::error_code no_namespaces;
  return hash_text(first_line("/proc/sys/kernel/random/boot_id") +
                   fs::read_symlink("/proc/self/ns/pid", no_namespaces).string());
}

/// `MACHINE-NUMBER-START`, since numbers are used again. START is empty if the process has ended.
std::string process_name(const std::string& number) {
  const std::string status = first_line("/proc/" + number + "/stat");
  std::istringstream after_command(status.substr(status.rfind(')') + 1));
  const std::vector<std::string> fields(std::istream_iterator<std::string>(after_command), {});
  constexpr std::size_t state = 0;
  constexpr std::size_t start_time = 19;
  const bool lives = fields.size() > start_time && fields[state] != "Z";
  return fmt::format("{}-{}-{}", machine_name(), number, lives ? fields[start_time] : "");
}

/// Opening it makes NFS ask the server, whose clock both times come from.
std::optional<fs::file_time_type> last_touched(const fs::path& folder) {
  const auto opened = File::open_if_present(folder, O_RDONLY);
  std::error_code has_gone;
  const auto time = last_write_time(folder, has_gone);
  return has_gone ? std::nullopt : std::optional(time);
}

bool is_alive(const fs::path& holder, const fs::path& own) {
  const std::string name = holder.stem();
  if (const std::string machine = machine_name() + '-'; name.starts_with(machine)) {
    return name == process_name(name.substr(machine.size(), name.rfind('-') - machine.size()));
  }
  const auto seen = last_touched(holder);
  const auto silence = seen ? std::max(last_write_time(own), *seen) - *seen : longest_silence;
  const auto deadline = std::chrono::steady_clock::now() + (longest_silence - silence);
  while (std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
    if (const auto now = last_touched(holder); now != seen) {
      return now.has_value();
    }
  }
  return false;
}

}  // namespace

FolderLock::FolderLock(const fs::path& results) : file_(acquire_lock(results)) {
  try {
    claim(results);
  } catch (const std::system_error& error) {
    release();
    throw cannot_write(results, error);
  } catch (const InputError&) {
    release();
    throw;
  }
}

/// When two start together, each makes its own folder first, so at least one sees the other's.
void FolderLock::claim(const fs::path& results) {
  const fs::path own = folder() / process_name(std::to_string(::getpid())) += holder_extension;
  if (!create_directories(own)) {
    throw in_use(results);
  }
  scratch_folder_ = own;
  heartbeat_ =
      start_ticker(heartbeat_interval, [own] { ::utimensat(AT_FDCWD, own.c_str(), nullptr, 0); });
  for (const fs::path& other : std::vector<fs::path>(fs::directory_iterator(folder()), {})) {
    if (other.extension() == holder_extension && other != own) {
      if (is_alive(other, own)) {
        throw in_use(results);
      }
      remove_all(other);
    }
  }
}

void FolderLock::check_held() const {
  if (!exists(scratch_folder_)) {
    throw std::runtime_error(
        fmt::format("{} was removed, or another trellis has taken it over", folder().string()));
  }
}

void FolderLock::release() {
  heartbeat_ = {};
  std::error_code not_empty;
  remove_all(scratch_folder_, not_empty);
  remove(file_.path(), not_empty);
  file_.close();  // on NFS an open file lingers under another name, and would keep the folder
  remove(folder(), not_empty);
}

}  // namespace trellis::store
