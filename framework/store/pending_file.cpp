#include "store/pending_file.hpp"

#include <fcntl.h>

#include <numeric>

namespace trellis::store {

PendingResultsFile::PendingResultsFile(const RunIndex& index, std::filesystem::path path,
                                       Rows wanted)
    : index_(&index), path_(std::move(path)), is_awaited_(index.manifest().ids.size()) {
  if (wanted == Rows::all) {
    for (const std::size_t row : index.rows_to_train()) {
      is_awaited_[row] = true;  // other rows of its id come later
    }
    rows_.resize(is_awaited_.size());
    std::iota(rows_.begin(), rows_.end(), 0);
  } else {
    rows_ = index.stored_rows();
  }
  beginner_ = std::jthread([this](const std::stop_token& stop) { begin(stop); });
}

PendingResultsFile::~PendingResultsFile() {
  beginner_ = {};
  ready_.clear();
  assembly_.reset();
  std::error_code ignored;
  remove(path_, ignored);
}

/// Writes what needs no record, and catches up with the training.
void PendingResultsFile::begin(const std::stop_token& stop) {
  Lock lock(mutex_);
  attempt(lock, [&] {
    file_.emplace(path_, O_WRONLY | O_CREAT);
    assembly_.emplace(*index_, rows_, path_);
  });
  if (assembly_) {
    bands_ = assembly_->bands();
  }
  while (!stop.stop_requested() && has_next_band() && has_room_for_next_band()) {
    take_next_band(lock);
  }
}

void PendingResultsFile::arrive(std::span<const std::uint32_t> rows) {
  Lock lock(mutex_);
  for (const std::uint32_t row : rows) {
    is_awaited_[row] = false;
  }
  // Enough to catch up in time, but no one thread is left with all that waited for a late row.
  const std::size_t share = 2 * rows.size();
  for (std::size_t done = 0; done < share && has_next_band() && has_room_for_next_band();) {
    done += take_next_band(lock);
  }
}

std::string PendingResultsFile::finish(std::size_t threads) {
  beginner_ = {};
  std::vector<std::jthread> helpers(std::min(threads, (bands_.size() - taken_bands_) / 2));
  for (std::size_t helper = 1; helper < helpers.size(); ++helper) {
    helpers[helper] = std::jthread([this] { drain(); });
  }
  drain();
  helpers.clear();
  if (failure_) {
    std::rethrow_exception(failure_);
  }
  if (written_bands_ < bands_.size()) {
    throw std::runtime_error("the training ended before every run had a record");
  }
  file_->start_sync();
  std::string digest = assembly_->finish();
  file_->sync();
  return digest;
}

void PendingResultsFile::drain() {
  for (Lock lock(mutex_); has_next_band();) {
    if (has_room_for_next_band()) {
      take_next_band(lock);
    } else {
      room_.wait(lock);
    }
  }
}

bool PendingResultsFile::has_next_band() {
  while (present_rows_ < rows_.size() && !is_awaited_[rows_[present_rows_]]) {
    ++present_rows_;
  }
  return !failure_ && taken_bands_ < bands_.size() &&
         bands_[taken_bands_].first_row + bands_[taken_bands_].rows <= present_rows_;
}

bool PendingResultsFile::has_room_for_next_band() const {
  constexpr std::size_t most_numbers = 1 << 23;
  return taken_bands_ == written_bands_ ||
         numbers_in_hand_ + bands_[taken_bands_].numbers <= most_numbers;
}

/// Returns its rows.
std::size_t PendingResultsFile::take_next_band(Lock& lock) {
  const std::size_t band = taken_bands_++;
  numbers_in_hand_ += bands_[band].numbers;
  std::function<void()> write;
  attempt(lock, [&] { write = assembly_->prepare(bands_[band]); });
  ready_.emplace(band, std::move(write));
  write_ready_bands(lock);
  // The disk works while the file is being made, which leaves little to wait for at the end.
  if (constexpr std::size_t worth_a_start = 1 << 19; unsynced_numbers_ >= worth_a_start) {
    unsynced_numbers_ = 0;
    attempt(lock, [&] { file_->start_sync(); });
  }
  return bands_[band].rows;
}

/// While a band is written, it is the next and yet not ready, which keeps other threads out.
void PendingResultsFile::write_ready_bands(Lock& lock) {
  while (!failure_ && ready_.contains(written_bands_)) {
    auto next = ready_.extract(written_bands_);
    attempt(lock, [&] { std::exchange(next.mapped(), {})(); });
    const std::size_t numbers = bands_[written_bands_++].numbers;
    numbers_in_hand_ -= numbers;
    unsynced_numbers_ += numbers;
    room_.notify_all();
  }
}

/// Does `work` without the lock.
void PendingResultsFile::attempt(Lock& lock, const std::function<void()>& work) {
  lock.unlock();
  try {
    work();
    lock.lock();
  } catch (const std::exception&) {
    lock.lock();
    failure_ = failure_ ? failure_ : std::current_exception();
    room_.notify_all();
  }
}

}  // namespace trellis::store
