#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <span>

#include "engine/record.hpp"

namespace trellis::store {

/// The latest checkpoint of each unfinished run. A file holds those that were saved together, and
/// goes when the last of them is superseded. Any thread may call it.
class Checkpoints {
 public:
  static constexpr std::string_view extension = ".checkpoint";

  explicit Checkpoints(std::filesystem::path folder);

  void save(std::span<const Checkpoint> checkpoints);
  [[nodiscard]] std::optional<Checkpoint> load(const RunId& id) const;
  [[nodiscard]] bool has_any_of(std::span<const Record> records) const;
  void forget(std::span<const Record> records);

 private:
  struct Place {
    std::filesystem::path file;
    std::uint64_t position = 0;
  };

  void remember(const RunId& id, const Place& place);
  void release(const RunId& id);

  std::filesystem::path folder_;
  mutable std::mutex mutex_;
  std::map<RunId, Place> places_;
  std::map<std::filesystem::path, std::size_t> runs_in_file_;
};

}  // namespace trellis::store
