#include "store/results_writer.hpp"

#include <fcntl.h>

#include <fmt/format.h>

#include "store/ticker.hpp"

namespace trellis::store {
namespace {

namespace fs = std::filesystem;

/// A record survives its process as soon as it is written; this bounds what a power cut takes.
constexpr std::chrono::seconds sync_interval{2};

/// `NAME.1.h5`, `NAME.2.h5`, ...: the first that is free, or that an unfinished attempt has
/// already made of `original`.
fs::path name_to_keep(const fs::path& results, const fs::path& original) {
  for (std::size_t number = 1;; ++number) {
    fs::path name = results;
    name.replace_extension(fmt::format("{}{}", number, results.extension().string()));
    if (!exists(symlink_status(name)) ? !exists(parts_folder(name))
                                      : exists(name) && equivalent(name, original)) {
      return name;
    }
  }
}

}  // namespace

ResultsWriter::ResultsWriter(const fs::path& results, const Manifest& manifest,
                             std::span<const fs::path> other_files)
    : lock_(results),
      path_(weakly_canonical(absolute(results))),
      scratch_(lock_.scratch_folder() / "assembling"),
      reuse_(results, manifest, other_files, lock_.scratch_folder()),
      checkpoints_(lock_.folder(), fs::path(path_) += ".checkpoints", reuse_.index) {}

void ResultsWriter::begin() {
  part_ = PartFile::create(lock_.folder(), reuse_.index.manifest());
  reuse_.index.add(part_);
  for (const auto& part : reuse_.stored.parts) {
    if (part->is_empty()) {
      remove(part->path());
    }
  }
  pending_.emplace(reuse_.index, scratch_, PendingResultsFile::Rows::all);
  syncer_ = start_ticker(sync_interval, [this] { sync_new_records(); });
}

void ResultsWriter::add(std::span<const Record> records) {
  const auto rows = reuse_.index.append(records, *part_);
  if (checkpoints_.has_any_of(records)) {
    part_->sync();
    checkpoints_.forget(records);
  }
  check_syncs();
  has_unsynced_ = true;
  pending_->arrive(rows);
}

void ResultsWriter::save(std::span<const Checkpoint> checkpoints) {
  lock_.check_held();
  checkpoints_.save(checkpoints);
}

void ResultsWriter::sync_new_records() try {
  lock_.check_held();
  if (has_unsynced_.exchange(false)) {
    part_->sync();
  }
} catch (const std::exception&) {
  const std::scoped_lock lock(mutex_);
  sync_failure_ = std::current_exception();
}

/// After a failed sync the part may read back other bytes than were written.
void ResultsWriter::check_syncs() const {
  const std::scoped_lock lock(mutex_);
  if (sync_failure_) {
    std::rethrow_exception(sync_failure_);
  }
}

fs::path ResultsWriter::keep_runs_of(const PartFile& part) const {
  const File copy(lock_.scratch_folder() / "keeping", O_WRONLY | O_CREAT);
  reuse_.stored.assemble_grid_of(part, copy.path());
  copy.sync();
  fs::path name = name_to_keep(path_, copy.path());
  rename(copy.path(), name);
  return name;
}

/// The old file stays under its own name too, until the new one takes that over.
fs::path ResultsWriter::keep_old_file() const {
  fs::path name = name_to_keep(path_, path_);
  if (!exists(name)) {
    std::error_code no_links;
    create_hard_link(path_, name, no_links);
    if (no_links) {
      copy_file(path_, name);
      File(name, O_RDONLY).sync();
    }
  }
  return name;
}

ResultsWriter::Outcome ResultsWriter::finish(std::size_t threads) {
  syncer_ = {};
  lock_.check_held();
  check_syncs();
  if (!reuse_.is_up_to_date && !pending_) {
    pending_.emplace(reuse_.index, scratch_, PendingResultsFile::Rows::stored);
  }
  Outcome outcome{reuse_.is_up_to_date ? reuse_.stored.file->attributes().at("digest")
                                       : pending_->finish(threads)};
  for (const auto& part : reuse_.parts_losing_runs) {
    outcome.kept.push_back(keep_runs_of(*part));
  }
  if (!reuse_.is_up_to_date) {
    if (reuse_.file_loses_runs) {
      outcome.kept.push_back(keep_old_file());
    }
    if (reuse_.stored.file) {
      std::error_code not_supported;
      permissions(scratch_, status(path_).permissions(), not_supported);
    }
    rename(scratch_, path_);
  }

  // The parts go only when the names that replace them are safe.
  sync_folder(path_.parent_path());
  outcome.kept_checkpoints = checkpoints_.finish();
  remove_all(rungs_folder());
  for (const fs::path& file : numbered_files(lock_.folder(), PartFile::extension)) {
    remove(file);
  }
  return outcome;
}

}  // namespace trellis::store
