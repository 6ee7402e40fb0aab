#include "store/pending_file.hpp"

#include <fcntl.h>

#include <numeric>

#include "store/assemble.hpp"
#include "store/file.hpp"
#include "store/ticker.hpp"

namespace trellis::store {

PendingResultsFile::PendingResultsFile(const RunIndex& index, std::filesystem::path path,
                                       Rows wanted)
    : index_(&index), path_(std::move(path)), is_awaited_(index.manifest().ids.size()) {
  std::vector<std::size_t> rows = index.stored_rows();
  if (wanted == Rows::all) {
    for (const std::size_t row : index.rows_to_train()) {
      is_awaited_[row] = true;  // other rows of its id come later
    }
    rows.resize(is_awaited_.size());
    std::iota(rows.begin(), rows.end(), 0);
  }
  digest_ = std::async(std::launch::async, &PendingResultsFile::write, this, std::move(rows));
}

PendingResultsFile::~PendingResultsFile() {
  close();
  digest_ = {};  // waits for the thread
  std::error_code ignored;
  remove(path_, ignored);
}

void PendingResultsFile::arrive(std::span<const std::uint32_t> rows) {
  const std::scoped_lock lock(mutex_);
  for (const std::uint32_t row : rows) {
    is_awaited_[row].store(false, std::memory_order_release);
  }
  news_.notify_one();
}

std::string PendingResultsFile::finish() {
  close();
  return digest_.get();
}

void PendingResultsFile::close() {
  const std::scoped_lock lock(mutex_);
  is_closed_ = true;
  news_.notify_one();
}

std::string PendingResultsFile::write(std::vector<std::size_t> rows) {
  const File file(path_, O_WRONLY | O_CREAT);
  // The disk works while the file is being made, which leaves little to wait for at the end. Each
  // opening is told of a failed write once, so this one does not hide it from `file`.
  const File early(path_, O_WRONLY);
  const auto flusher = start_ticker(std::chrono::milliseconds(50), [&] { early.try_sync(); });
  std::string digest =
      assemble(*index_, std::move(rows), path_, [&](std::size_t row) { wait_for(row); });
  file.sync();
  return digest;
}

void PendingResultsFile::wait_for(std::size_t row) {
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
