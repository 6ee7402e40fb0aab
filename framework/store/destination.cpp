#include "store/destination.hpp"

#include <fcntl.h>

#include <atomic>

#include <fmt/format.h>

#include "engine/ticker.hpp"
#include "store/checkpoints.hpp"
#include "store/draft.hpp"
#include "store/snapshot.hpp"

namespace trellis::store {
namespace {

namespace fs = std::filesystem;

/// A record survives its process as soon as it is written; this bounds what a power cut takes.
constexpr std::chrono::seconds sync_interval{2};

/// What a destination holds, matched against a manifest.
struct Holdings {
  /// With a `scratch_folder`, what the lenders give is copied there, so that any number of them
  /// take one open file.
  Holdings(const fs::path& results, const Manifest& manifest, std::span<const fs::path> lenders,
           const fs::path& scratch_folder = {})
      : snapshot(take_snapshot(results)), inventory(manifest) {
    if (const auto& file = snapshot.file) {
      file_loses_runs = take_in(file);
      file_is_whole = is_same_grid(file->attributes(), manifest.attributes) &&
                      survey.intake.damaged == 0 && inventory.rows_to_train().empty();
      survey.is_up_to_date =
          file_is_whole && is_same_request(file->attributes(), manifest.attributes);
    }
    for (const auto& part : snapshot.parts) {
      if (take_in(part)) {
        parts_losing_runs.push_back(part);
      }
    }
    std::shared_ptr<Part> copies;
    if (!scratch_folder.empty() && !lenders.empty()) {
      copies = Part::create(scratch_folder, {.layouts = manifest.layouts});
      inventory.add(copies);
    }
    for (const fs::path& lender : lenders) {
      for (const auto& source : take_snapshot(lender).sources()) {
        survey.borrowed += copies ? inventory.copy(*source, *copies) : inventory.add(source);
      }
    }
    survey.runs = inventory.distinct_runs();
    survey.to_train = inventory.rows_to_train();
    for (std::size_t& row : survey.to_train) {
      row = manifest.runs[row];
    }
  }

  /// Whether the source holds something that the new file will not.
  bool take_in(const std::shared_ptr<RecordSource>& source) {
    const Intake intake = inventory.add(source);
    survey.intake += intake;
    if (intake.outdated > 0) {
      survey.changed_code = changed_code(source->attributes(), inventory.manifest().attributes);
    }
    return intake.lost() > 0;
  }

  Snapshot snapshot;
  Inventory inventory;
  Survey survey;
  bool file_is_whole = false;
  bool file_loses_runs = false;
  std::vector<std::shared_ptr<Part>> parts_losing_runs;
};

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

Survey survey(const fs::path& results, const Manifest& manifest,
              std::span<const fs::path> lenders) {
  return Holdings(results, manifest, lenders).survey;
}

std::optional<std::string> digest_if_finished(const fs::path& results, const Manifest& manifest) {
  const Holdings holdings(results, manifest, {});
  if (!holdings.file_is_whole || !holdings.snapshot.parts.empty()) {
    return std::nullopt;
  }
  return holdings.snapshot.file->attributes().at("digest");
}

struct Destination::State {
  State(const fs::path& results, const Manifest& manifest, std::span<const fs::path> lenders)
      : lock(results),
        path(weakly_canonical(absolute(results))),
        scratch(lock.scratch_folder() / "assembling"),
        spare(lock.scratch_folder() / "keeping"),
        kept_checkpoints(fs::path(path) += ".checkpoints"),
        holdings(results, manifest, lenders, lock.scratch_folder()),
        checkpoints(lock.folder(), kept_checkpoints, holdings.inventory) {}

  void sync_news() {
    try {
      lock.check_held();
      if (has_unsynced.exchange(false)) {
        part->sync();
      }
    } catch (const std::exception&) {
      const std::scoped_lock held(mutex);
      sync_failure = std::current_exception();
    }
  }

  /// After a failed sync the part may read back other bytes than were written.
  void check_syncs() const {
    if (sync_failure) {
      std::rethrow_exception(sync_failure);
    }
  }

  fs::path keep_part(const Part& losing) const {
    const Manifest manifest = losing.manifest();
    Inventory inventory(manifest);
    for (const auto& source : holdings.snapshot.sources()) {
      inventory.add(source);
    }
    Draft kept(inventory, spare, Draft::Rows::stored);
    kept.finish();
    fs::path name = name_to_keep(path, spare);
    rename(spare, name);
    return name;
  }

  /// The old file stays under its own name too, until the new one takes that over.
  [[nodiscard]] fs::path keep_file() const {
    fs::path name = name_to_keep(path, path);
    if (!exists(name)) {
      std::error_code no_links;
      create_hard_link(path, name, no_links);
      if (no_links) {
        copy_file(path, name);
        File(name, O_RDONLY).sync();
      }
    }
    return name;
  }

  FolderLock lock;
  fs::path path;
  /// The drafts of the results, and of a part's runs that they leave out.
  fs::path scratch;
  fs::path spare;
  fs::path kept_checkpoints;
  Holdings holdings;
  Checkpoints checkpoints;
  std::shared_ptr<Part> part;
  std::mutex mutex;
  std::atomic<bool> has_unsynced = false;
  std::exception_ptr sync_failure;
  std::optional<Draft> draft;
  std::jthread syncer;
};

Destination::Destination(const fs::path& results, const Manifest& manifest,
                         std::span<const fs::path> lenders)
    : state_(std::make_unique<State>(results, manifest, lenders)) {}

Destination::~Destination() = default;

const Survey& Destination::survey() const { return state_->holdings.survey; }

void Destination::begin() {
  State& state = *state_;
  state.part = Part::create(state.lock.folder(), state.holdings.inventory.manifest());
  state.holdings.inventory.add(state.part);
  for (const auto& part : state.holdings.snapshot.parts) {
    if (part->is_empty()) {
      remove(part->path());
    }
  }
  state.draft.emplace(state.holdings.inventory, state.scratch, Draft::Rows::all);
  state.syncer = start_ticker(sync_interval, [&] { state.sync_news(); });
}

void Destination::add(std::span<const Record> records) {
  State& state = *state_;
  state.holdings.inventory.append(records, *state.part);
  if (state.checkpoints.has_any_of(records)) {
    state.part->sync();
    state.checkpoints.forget(records);
  }
  const std::scoped_lock lock(state.mutex);
  state.check_syncs();
  state.has_unsynced = true;
  state.draft->arrive(records);
}

void Destination::save(std::span<const Checkpoint> checkpoints) {
  state_->lock.check_held();
  state_->checkpoints.save(checkpoints);
}

std::optional<Checkpoint> Destination::checkpoint(const RunId& id) const {
  return state_->checkpoints.load(id);
}

void Destination::sync() { state_->part->sync(); }

Destination::Outcome Destination::finish() {
  State& state = *state_;
  const Holdings& holdings = state.holdings;
  state.syncer = {};
  state.lock.check_held();
  state.check_syncs();

  const bool is_up_to_date = holdings.survey.is_up_to_date;
  if (!is_up_to_date && !state.draft) {
    state.draft.emplace(holdings.inventory, state.scratch, Draft::Rows::stored);
  }
  Outcome outcome{is_up_to_date ? holdings.snapshot.file->attributes().at("digest")
                                : state.draft->finish()};
  for (const auto& part : holdings.parts_losing_runs) {
    outcome.kept.push_back(state.keep_part(*part));
  }
  if (!is_up_to_date) {
    if (holdings.file_loses_runs) {
      outcome.kept.push_back(state.keep_file());
    }
    if (holdings.snapshot.file) {
      std::error_code not_supported;
      permissions(state.scratch, status(state.path).permissions(), not_supported);
    }
    rename(state.scratch, state.path);
  }

  // The parts go only when the names that replace them are safe.
  sync_folder(state.path.parent_path());
  if (state.checkpoints.finish()) {
    outcome.kept_checkpoints = state.kept_checkpoints;
  }
  for (const fs::path& file : numbered_files(state.lock.folder(), Part::extension)) {
    remove(file);
  }
  return outcome;
}

}  // namespace trellis::store
