#include "store/snapshot.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <system_error>

#include <fmt/format.h>

#include "store/assemble.hpp"

namespace trellis::store {

namespace fs = std::filesystem;

std::vector<std::shared_ptr<RecordSource>> Snapshot::sources() const {
  std::vector<std::shared_ptr<RecordSource>> all(parts.begin(), parts.end());
  if (file) {
    all.insert(all.begin(), file);
  }
  return all;
}

Snapshot take_snapshot(const fs::path& results) {
  // Parts first: a runner removes them only once the file that replaces them is in place.
  Snapshot snapshot{Part::open_all(parts_folder(results))};
  if (exists(results)) {
    snapshot.file = std::make_shared<ResultsFile>(results);
  }
  return snapshot;
}

std::shared_ptr<ResultsFile> open_results(const fs::path& results) {
  const Snapshot snapshot = take_snapshot(results);
  if (snapshot.parts.empty()) {
    return snapshot.file ? snapshot.file : std::make_shared<ResultsFile>(results);
  }
  const Manifest manifest = snapshot.parts.back()->manifest();
  Inventory inventory(manifest);
  for (const auto& source : snapshot.sources()) {
    inventory.add(source);
  }
  if (inventory.stored_rows().empty()) {
    throw InputError(fmt::format("no run of {} has finished yet", results.string()));
  }

  std::string scratch = fs::temp_directory_path() / "trellis-XXXXXX";
  const int descriptor = ::mkstemp(scratch.data());
  if (descriptor < 0) {
    throw std::system_error(errno, std::generic_category(), "cannot create " + scratch);
  }
  ::close(descriptor);
  const std::unique_ptr<const char, int (*)(const char*)> removal(scratch.c_str(), ::unlink);
  assemble(inventory, inventory.stored_rows(), scratch);
  return std::make_shared<ResultsFile>(scratch);
}

}  // namespace trellis::store
