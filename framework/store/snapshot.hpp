#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "store/part.hpp"
#include "store/results_file.hpp"

namespace trellis::store {

/// All that is stored under one name at one moment: the finished file and unfinished parts.
struct Snapshot {
  /// Oldest first.
  std::vector<std::shared_ptr<Part>> parts;
  /// Null if there is none.
  std::shared_ptr<ResultsFile> file;

  [[nodiscard]] std::vector<std::shared_ptr<RecordSource>> sources() const;
};

/// Takes no lock.
Snapshot take_snapshot(const std::filesystem::path& results);

/// The finished file or, while there are parts, a scratch file of what their grid has finished.
std::shared_ptr<ResultsFile> open_results(const std::filesystem::path& results);

}  // namespace trellis::store
