#include "store/destination.hpp"

#include <fcntl.h>

#include <atomic>

#include <fmt/format.h>

#include "engine/ticker.hpp"
#include "store/checkpoints.hpp"
#include "store/draft.hpp"
#include "store/folder_lock.hpp"
#include "store/snapshot.hpp"

namespace trellis::store {
namespace {

namespace fs = std::filesystem;

/// A record survives its process as soon as it is written; this bounds what a power cut takes.
constexpr std::chrono::seconds sync_interval{2};

/// What a destination holds, matched against a manifest.
struct Holdings {
  Holdings(const fs::path& results, const Manifest& manifest, std::span<const fs::path> lenders,
           int flags)
      : snapshot(take_snapshot(results, flags)), inventory(manifest) {
    if (const auto& file = snapshot.file) {
      file_loses_runs = take_in(file);
      survey.is_up_to_date = is_same_request(file->attributes(), manifest.attributes) &&
                             inventory.rows_to_train().empty();
    }
    for (const auto& part : snapshot.parts) {
      if (take_in(part)) {
        parts_losing_runs.push_back(part);
      }
    }
    for (const fs::path& lender : lenders) {
      for (const auto& source : take_snapshot(lender, O_RDONLY).sources()) {
        inventory.add(source);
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
    survey.intake.foreign += intake.foreign;
    survey.intake.outdated += intake.outdated;
    survey.intake.incomplete += intake.incomplete;
    survey.intake.narrowed += intake.narrowed;
    if (intake.outdated > 0) {
      survey.changed_code = changed_code(source->attributes(), inventory.manifest().attributes);
    }
    return intake.lost() > 0;
  }

  Snapshot snapshot;
  Inventory inventory;
  Survey survey;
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
  return Holdings(results, manifest, lenders, O_RDONLY).survey;
}

struct Destination::State {
  State(const fs::path& results, const Manifest& manifest, std::span<const fs::path> lenders)
      : lock(results),
        path(weakly_canonical(absolute(results))),
        scratch(lock.folder() / "assembling"),
        spare(lock.folder() / "keeping"),
        holdings(results, manifest, lenders, O_RDWR),
        checkpoints(lock.folder()) {}

  void sync_news() {
    try {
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
    : state_(std::make_unique<State>(results, manifest, lenders)) {
  remove(state_->scratch);
  remove(state_->spare);
}

Destination::~Destination() = default;

const Survey& Destination::survey() const { return state_->holdings.survey; }

void Destination::begin() {
  State& state = *state_;
  const auto& parts = state.holdings.snapshot.parts;
  const Manifest& manifest = state.holdings.inventory.manifest();
  if (!parts.empty() && is_same_request(parts.back()->attributes(), manifest.attributes)) {
    state.part = parts.back();
    state.part->drop_torn_end();
  } else {
    state.part = Part::create(state.lock.folder(), manifest);
    state.holdings.inventory.add(state.part);
  }
  state.draft.emplace(state.holdings.inventory, state.scratch, Draft::Rows::all);
  state.syncer = start_ticker(sync_interval, [&] { state.sync_news(); });
}

void Destination::add(std::span<const Record> records) {
  State& state = *state_;
  Inventory& inventory = state.holdings.inventory;
  std::vector<std::uint32_t> layouts;
  for (const Record& record : records) {
    layouts.push_back(inventory.manifest().cell(inventory.rows_of(record.id).front()).layout);
  }
  const auto entries = state.part->append(records, layouts);
  if (state.checkpoints.has_any_of(records)) {
    state.part->sync();
    state.checkpoints.forget(records);
  }
  const std::scoped_lock lock(state.mutex);
  state.check_syncs();
  state.has_unsynced = true;
  for (const auto& entry : entries) {
    inventory.add(*state.part, entry);
  }
  state.draft->arrive(records);
}

void Destination::save(std::span<const Checkpoint> checkpoints) {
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
  for (const auto extension : {Checkpoints::extension, Part::extension}) {
    for (const fs::path& file : numbered_files(state.lock.folder(), extension)) {
      remove(file);
    }
  }
  return outcome;
}

}  // namespace trellis::store
