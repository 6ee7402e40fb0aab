#include "store/stored_files.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include <fmt/format.h>

#include "store/assemble.hpp"

namespace trellis::store {

namespace fs = std::filesystem;

StoredFiles::StoredFiles(const fs::path& results)
    : parts(PartFile::open_all(parts_folder(results))),
      file(exists(results) ? std::make_shared<Results>(results, Results::Parts::ignored)
                           : nullptr) {}

std::vector<std::shared_ptr<const RecordSource>> StoredFiles::sources() const {
  std::vector<std::shared_ptr<const RecordSource>> all(parts.begin(), parts.end());
  if (file) {
    all.insert(all.begin(), file);
  }
  return all;
}

bool StoredFiles::assemble_grid_of(const PartFile& part, const fs::path& path) const {
  const Manifest manifest = part.manifest();
  RunIndex index(manifest);
  for (const auto& source : sources()) {
    index.add(source);
  }
  const auto rows = index.stored_rows();
  assemble(index, rows, path);
  return !rows.empty();
}

std::optional<fs::path> assemble_unfinished(const fs::path& results) {
  const auto stored = has_parts(results) ? std::optional<StoredFiles>(results) : std::nullopt;
  if (!stored || stored->parts.empty()) {
    return std::nullopt;
  }
  std::string scratch = fs::temp_directory_path() / "trellis-XXXXXX";
  const int descriptor = ::mkstemp(scratch.data());
  if (descriptor < 0) {
    throw std::system_error(errno, std::generic_category(), "cannot create " + scratch);
  }
  ::close(descriptor);
  std::unique_ptr<const char, int (*)(const char*)> removal(scratch.c_str(), ::unlink);
  if (!stored->assemble_grid_of(*stored->parts.back(), scratch)) {
    throw InputError(fmt::format("no run of {} has finished yet", results.string()));
  }
  return removal.release();
}

}  // namespace trellis::store
