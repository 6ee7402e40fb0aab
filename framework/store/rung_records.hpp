#pragma once

#include <map>

#include "store/run_index.hpp"

namespace trellis::store {

/// The records that runs would leave if halving pruned them, one for each rung that they have
/// reached. They outlast a crash, so that no rung is trained twice, and go with the parts.
class RungRecords {
 public:
  /// Takes in those that are in `folder` and fit the grid of `index`, which must outlive it.
  RungRecords(const std::filesystem::path& folder, const RunIndex& index);

  /// Any thread may call it, but not while another calls one of the next two.
  void add(std::span<const Record> records);
  [[nodiscard]] bool has(const RunId& id, std::int64_t tick) const {
    return places_.contains({id, tick});
  }
  [[nodiscard]] Record read(const RunId& id, std::int64_t tick) const;

 private:
  struct Place {
    const PartFile* file = nullptr;
    std::uint64_t position = 0;
  };

  const RunIndex* index_;
  /// New records go to the last.
  std::vector<std::shared_ptr<PartFile>> files_;
  std::mutex mutex_;
  std::map<std::pair<RunId, std::int64_t>, Place> places_;
};

}  // namespace trellis::store
