#include "store/draft.hpp"

#include <fcntl.h>

#include <numeric>

#include "engine/ticker.hpp"
#include "store/assemble.hpp"
#include "store/file.hpp"

namespace trellis::store {

Draft::Draft(const Inventory& inventory, std::filesystem::path path, Rows wanted)
    : inventory_(&inventory), path_(std::move(path)), is_awaited_(inventory.manifest().ids.size()) {
  std::vector<std::size_t> rows = inventory.stored_rows();
  if (wanted == Rows::all) {
    for (const std::size_t row : inventory.rows_to_train()) {
      mark(inventory.manifest().ids[row], true);
    }
    rows.resize(is_awaited_.size());
    std::iota(rows.begin(), rows.end(), 0);
  }
  digest_ = std::async(std::launch::async, &Draft::write, this, std::move(rows));
}

Draft::~Draft() {
  close();
  digest_ = {};  // waits for the thread
  std::error_code ignored;
  remove(path_, ignored);
}

void Draft::arrive(std::span<const Record> records) {
  const std::scoped_lock lock(mutex_);
  for (const Record& record : records) {
    mark(record.id, false);
  }
  news_.notify_one();
}

std::string Draft::finish() {
  close();
  return digest_.get();
}

void Draft::mark(const RunId& id, bool is_awaited) {
  for (const std::size_t row : inventory_->rows_of(id)) {
    is_awaited_[row].store(is_awaited, std::memory_order_release);
  }
}

void Draft::close() {
  const std::scoped_lock lock(mutex_);
  is_closed_ = true;
  news_.notify_one();
}

std::string Draft::write(std::vector<std::size_t> rows) {
  const File file(path_, O_WRONLY | O_CREAT);
  // The disk works while the file is being made, which leaves little to wait for at the end. Each
  // opening is told of a failed write once, so this one does not hide it from `file`.
  const File early(path_, O_WRONLY);
  const auto flusher = start_ticker(std::chrono::milliseconds(50), [&] { early.try_sync(); });
  std::string digest =
      assemble(*inventory_, std::move(rows), path_, [&](std::size_t row) { wait_for(row); });
  file.sync();
  return digest;
}

void Draft::wait_for(std::size_t row) {
  if (!is_awaited_[row]) {
    return;
  }
  std::unique_lock lock(mutex_);
  news_.wait(lock, [&] { return !is_awaited_[row] || is_closed_; });
  if (is_awaited_[row]) {
    throw std::runtime_error("the training ended before every run had a record");
  }
}

}  // namespace trellis::store
