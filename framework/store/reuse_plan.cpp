#include "store/reuse_plan.hpp"

namespace trellis::store {

ReusePlan::ReusePlan(const std::filesystem::path& results, const Manifest& manifest,
                     std::span<const std::filesystem::path> other_files,
                     const std::filesystem::path& scratch_folder)
    : stored(results), index(manifest) {
  const auto add = [&](const std::shared_ptr<const RecordSource>& source) {
    ReuseCounts counts = index.add(source);
    own += counts;
    if (counts.outdated > 0 || counts.remeasured > 0) {
      changed_code = trellis::changed_code(source->attributes(), manifest.attributes);
    }
    return counts;
  };
  if (const auto& file = stored.file) {
    file_loses_runs = add(file).lost() > 0;
    const bool is_same = is_same_grid(file->attributes(), manifest.attributes);
    // Which runs halving prunes depends on the whole grid.
    if (is_same && is_halved(manifest.attributes)) {
      index.accept_pruned();
    }
    file_is_whole = is_same && own.damaged == 0 && index.rows_to_train().empty();
    is_up_to_date = file_is_whole && is_same_experiment(file->attributes(), manifest.attributes);
  }
  for (const auto& part : stored.parts) {
    if (add(part).lost() > 0) {
      parts_losing_runs.push_back(part);
    }
  }
  std::shared_ptr<PartFile> copies;
  if (!scratch_folder.empty() && !other_files.empty()) {
    copies = PartFile::create(scratch_folder, {.layouts = manifest.layouts});
    index.add(copies);
  }
  for (const auto& path : other_files) {
    for (const auto& source : StoredFiles(path).sources()) {
      others += copies ? index.copy(*source, *copies) : index.add(source);
    }
  }
  to_train = index.rows_to_train();
  for (std::size_t& row : to_train) {
    row = manifest.runs[row];
  }
}

}  // namespace trellis::store
