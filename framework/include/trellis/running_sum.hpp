#pragma once

#include <algorithm>

#include <trellis/lanes.hpp>

namespace trellis {

/// `sum_by_lane` of terms that come a block at a time, in memory that does not grow with them.
template <class T>
class RunningSum {
 public:
  explicit RunningSum(std::size_t width) : width_(width) {}

  void restart() { held_ = 0; }

  /// Where the next `count` terms go, as [term][lane].
  T* room_for(std::size_t count) {
    if (held_ > most_held) [[unlikely]] {
      add_up();
    }
    if ((held_ + count) * width_ > terms_.size()) [[unlikely]] {
      grow(count);
    }
    return terms_.data() + std::exchange(held_, held_ + count) * width_;
  }

  /// `scale` times each lane's sum, as [lane].
  void total(T scale, T* sums) const {
    if (held_ != 1) {
      return sum_by_lane(terms_.data(), held_, width_, scale, sums);
    }
    // Online training would notice the call.
    for_each_group<T>(width_, [&](const LaneGroup<T>& group) {
      group.store(scale * (group.load(terms_.data()) + 0), sums);
    });
  }

 private:
  static constexpr std::size_t chains = LaneGroup<T>::chains;
  static constexpr std::size_t most_held = 16 * chains;

  /// Each chain's sum so far becomes its first term.
  [[gnu::noinline]] TRELLIS_KERNEL void add_up() {
    using Sums = Vec<T, std::min<std::size_t>(4, chains / vector_width<T>)>;
    const std::size_t round = chains * width_;
    const std::size_t whole = held_ / chains * round;
    T* const terms = terms_.data();
    for (std::size_t first = 0; first < round; first += Sums::size) {
      Sums sums = 0;
      for (std::size_t at = first; at < whole; at += round) {
        sums += Sums::load(terms + at);
      }
      sums.store(terms + first);
    }
    std::copy(terms + whole, terms + held_ * width_, terms + round);
    held_ = chains + held_ % chains;
  }

  [[gnu::noinline]] void grow(std::size_t count) {
    Buffer<T> larger((std::min(4 * held_, most_held) + held_ + count) * width_);
    std::copy_n(terms_.data(), held_ * width_, larger.data());
    terms_ = std::move(larger);
  }

  std::size_t width_;
  std::size_t held_ = 0;
  Buffer<T> terms_;
};

}  // namespace trellis
