#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "store/run_index.hpp"
#include "store/stored_files.hpp"

namespace trellis::store {

/// Which of a manifest's runs are stored already, under the name `results` or in `other_files`.
struct ReusePlan {
  /// It takes no lock and changes nothing. With a `scratch_folder`, what the other files give is
  /// copied there, so that only one of them is open at a time. The manifest must outlive it.
  ReusePlan(const std::filesystem::path& results, const Manifest& manifest,
            std::span<const std::filesystem::path> other_files = {},
            const std::filesystem::path& scratch_folder = {});

  StoredFiles stored;
  RunIndex index;
  /// The runs that are missing, failed, stale, damaged or pruned in another grid, by their place in
  /// the grid.
  std::vector<std::size_t> to_train;
  /// What becomes of the runs under `results`, and of those in the other files.
  ReuseCounts own;
  ReuseCounts others;
  /// `engine` or `KIND/NAME`, for the code that made some of the former stale.
  std::vector<std::string> changed_code;
  /// Whether the finished file holds the whole grid, undamaged; and whether it also holds this very
  /// experiment, and so need not be written again.
  bool file_is_whole = false;
  bool is_up_to_date = false;
  /// What holds something that the new file will not.
  bool file_loses_runs = false;
  std::vector<std::shared_ptr<PartFile>> parts_losing_runs;
};

}  // namespace trellis::store
