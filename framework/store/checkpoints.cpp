#include "store/checkpoints.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

#include "store/block.hpp"

namespace trellis::store {

namespace {

constexpr std::string_view extension = ".checkpoint";

/// The id of a checkpoint from which a run of the grid can resume. The code is compared before the
/// rest is decoded, since other code may encode it otherwise.
std::optional<RunId> id_if_of_use(std::string_view bytes, const RunIndex& index) {
  Decoder in{bytes};
  const auto id = in.next<RunId>();
  const std::uint32_t row = index.first_row_of(id);
  const Manifest& manifest = index.manifest();
  const bool fits = row != RunIndex::no_row &&
                    in.next<std::uint64_t>() == manifest.cell(row).code &&
                    *Decoder{bytes}.next<Checkpoint>().record.layout == *manifest.layout(row);
  return fits ? std::optional(id) : std::nullopt;
}

}  // namespace

Checkpoints::Checkpoints(std::filesystem::path folder, std::filesystem::path kept_folder,
                         const RunIndex& index)
    : folder_(std::move(folder)), kept_folder_(std::move(kept_folder)) {
  auto paths = numbered_files(kept_folder_, extension);
  std::ranges::move(numbered_files(folder_, extension), std::back_inserter(paths));
  for (const auto& path : paths) {
    const File file(path, O_RDONLY);
    for (auto block = next_block(file, 0); block; block = next_block(file, block->end)) {
      if (const auto id = id_if_of_use(block->content, index)) {
        remember(*id, {path, block->start});
      } else {
        ++runs_in_file_[path];  // and never released
      }
    }
    if (!runs_in_file_.contains(path)) {
      remove(path);
    }
  }
}

void Checkpoints::save(std::span<const Checkpoint> checkpoints) {
  if (checkpoints.empty()) {
    return;
  }
  std::unique_lock lock(mutex_);
  const File file(next_numbered_file(folder_, extension), O_WRONLY | O_CREAT | O_EXCL);
  lock.unlock();
  std::vector<std::uint64_t> positions{0};
  for (const Checkpoint& checkpoint : checkpoints) {
    const std::string block = block_of(checkpoint);
    file.write(positions.back(), block);
    positions.push_back(positions.back() + block.size());
  }
  file.sync();
  sync_folder(folder_);
  lock.lock();
  for (std::size_t index = 0; index < checkpoints.size(); ++index) {
    remember(checkpoints[index].record.id, {file.path(), positions[index]});
  }
}

std::optional<Checkpoint> Checkpoints::load(const RunId& id) const {
  const std::scoped_lock lock(mutex_);
  const auto place = places_.find(id);
  if (place == places_.end()) {
    return std::nullopt;
  }
  const auto& [path, position] = place->second;
  const auto block = next_block(File(path, O_RDONLY), position);
  return block && block->start == position
             ? std::optional(Decoder{block->content}.next<Checkpoint>())
             : std::nullopt;
}

bool Checkpoints::has_any_of(std::span<const Record> records) const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(records, [&](const Record& run) { return places_.contains(run.id); });
}

void Checkpoints::forget(std::span<const Record> records) {
  const std::scoped_lock lock(mutex_);
  for (const Record& record : records) {
    release(record.id);
  }
}

std::filesystem::path Checkpoints::finish() {
  const std::scoped_lock lock(mutex_);
  while (!places_.empty()) {
    release(places_.begin()->first);
  }
  const auto others = numbered_files(folder_, extension);
  for (const auto& path : others) {
    create_directory(kept_folder_);
    rename(path, next_numbered_file(kept_folder_, extension));
  }
  ::rmdir(kept_folder_.c_str());  // unless something is in it
  return others.empty() ? "" : kept_folder_;
}

void Checkpoints::remember(const RunId& id, const Place& place) {
  ++runs_in_file_[place.file];
  release(id);
  places_[id] = place;
}

void Checkpoints::release(RunId id) {
  if (const auto place = places_.extract(id)) {
    if (const auto& file = place.mapped().file; --runs_in_file_[file] == 0) {
      runs_in_file_.erase(file);
      remove(file);
    }
  }
}

}  // namespace trellis::store
