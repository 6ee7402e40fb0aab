#include "store/checkpoints.hpp"

#include <fcntl.h>

#include <algorithm>

#include "store/encoding.hpp"

namespace trellis::store {

Checkpoints::Checkpoints(std::filesystem::path folder) : folder_(std::move(folder)) {
  for (const auto& path : numbered_files(folder_, extension)) {
    const File file(path, O_RDONLY);
    std::uint64_t position = 0;
    while (const auto block = read_block(file, position)) {
      if (block->is_intact) {
        remember(Decoder(block->content).next<RunId>(), {path, position});
      }
      position = block->end;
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
    Encoder out = start_block();
    out(checkpoint);
    const std::string block = seal_block(std::move(out));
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
  const auto block = read_block(File(place->second.file, O_RDONLY), place->second.position);
  return block && block->is_intact ? std::optional(Decoder(block->content).next<Checkpoint>())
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

void Checkpoints::remember(const RunId& id, const Place& place) {
  ++runs_in_file_[place.file];
  release(id);
  places_[id] = place;
}

void Checkpoints::release(const RunId& id) {
  if (const auto place = places_.extract(id)) {
    if (const auto& file = place.mapped().file; --runs_in_file_[file] == 0) {
      runs_in_file_.erase(file);
      remove(file);
    }
  }
}

}  // namespace trellis::store
