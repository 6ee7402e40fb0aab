#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "store/part_file.hpp"
#include "store/results.hpp"

namespace trellis::store {

/// All that is stored under one name at one moment: unfinished parts and the finished file.
struct StoredFiles {
  /// Takes no lock.
  explicit StoredFiles(const std::filesystem::path& results);

  [[nodiscard]] std::vector<std::shared_ptr<const RecordSource>> sources() const;
  /// Writes the stored runs of a part's grid as a results file, and returns whether there are any.
  bool assemble_grid_of(const PartFile& part, const std::filesystem::path& path) const;

  /// Oldest first. They are opened first: a runner removes them once the new file is in place.
  std::vector<std::shared_ptr<PartFile>> parts;
  /// Null if there is none.
  std::shared_ptr<Results> file;
};

/// While `results` has parts: a temporary file of what their grid has finished, for the caller to
/// remove.
std::optional<std::filesystem::path> assemble_unfinished(const std::filesystem::path& results);

}  // namespace trellis::store
