#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <limits>
#include <numeric>
#include <span>
#include <vector>

#include "engine/run.hpp"

namespace trellis {

/// Keeps the trajectories of a pack's runs, each at the ticks that its layout lists.
///
/// Values wait here, side by side, until `flush`: going to every run's record at every tick
/// would miss the cache.
template <class T>
class Recorder {
 public:
  /// The runs, which must outlive it, are at `tick`; if they `are_resumed`, they have recorded
  /// that one. `rows` are those of their metrics among the values that it is given.
  Recorder(std::span<Run<T>* const> runs, std::size_t width, std::span<const std::size_t> rows,
           std::int64_t tick, bool are_resumed)
      : runs_(runs), width_(width) {
    const std::vector<Metric>& metrics = runs[0]->layout().metrics;
    for (std::size_t metric = 0; metric < metrics.size(); ++metric) {
      if (metrics[metric].has_trajectory) {
        rows_.push_back(rows[metric]);
      }
    }
    for (const Run<T>* run : runs) {
      const std::vector<std::int64_t>& ticks = run->layout().epochs;
      remaining_.emplace_back(std::ranges::lower_bound(ticks, tick + (are_resumed ? 1 : 0)),
                              ticks.end());
      next_tick_ = std::min(next_tick_, remaining_.back().front());
    }
  }

  /// The next tick that some run records.
  [[nodiscard]] std::int64_t next_tick() const { return next_tick_; }

  /// Those of `lanes` whose last tick this is.
  [[nodiscard]] LaneMask ending_at(std::int64_t tick, LaneMask lanes) const {
    return lanes_where(lanes, [&](std::size_t lane) { return remaining_[lane].back() == tick; });
  }

  /// Those of `lanes` that record this tick. They must go on to `note` it.
  LaneMask take_tick(std::int64_t tick, LaneMask lanes) {
    next_tick_ = never;
    return lanes_where(lanes, [&](std::size_t lane) {
      std::span<const std::int64_t>& ticks = remaining_[lane];
      const bool is_wanted = ticks.front() == tick;
      ticks = ticks.subspan(is_wanted ? 1 : 0);
      next_tick_ = std::min(next_tick_, ticks.empty() ? never : ticks.front());
      return is_wanted;
    });
  }

  /// Takes `metrics`, which are [row][lane].
  void note(LaneMask recorded, const double* metrics) {
    if (waiting_ == lanes_.size()) {
      flush();
    }
    T* to = values_.reserve(lanes_.size() * point_size()) + waiting_ * point_size();
    for (const std::size_t row : rows_) {
      to = std::copy_n(metrics + row * width_, width_, to);
    }
    lanes_[waiting_++] = recorded;
  }

  /// Brings the runs' records up to date.
  void flush() {
    const std::span waiting(lanes_.data(), std::exchange(waiting_, 0));
    const LaneMask lanes = std::reduce(waiting.begin(), waiting.end(), LaneMask{0}, std::bit_or());
    const LaneMask always = std::reduce(waiting.begin(), waiting.end(), lanes, std::bit_and());
    const std::size_t count = rows_.size();
    const std::size_t width = width_;
    for_each_lane(lanes, [&](std::size_t lane) {
      Record& record = runs_[lane]->progress.record;
      std::vector<double>& kept = record.trajectories;
      kept.reserve(record.layout->epochs.size() * rows_.size());
      const auto has_lane = [&](LaneMask recorded) { return (recorded & lane_bit(lane)) != 0; };
      const std::size_t points = (always & lane_bit(lane)) != 0
                                     ? waiting.size()
                                     : std::ranges::count_if(waiting, has_lane);
      kept.resize(kept.size() + points * count);
      double* to = kept.data() + kept.size() - points * count;
      const T* from = values_.data() + lane;
      for (const LaneMask recorded : waiting) {
        for (std::size_t row = 0, end = has_lane(recorded) ? count : 0; row < end; ++row) {
          *to++ = from[row * width];
        }
        from += count * width;
      }
    });
  }

 private:
  static constexpr std::int64_t never = std::numeric_limits<std::int64_t>::max();

  [[nodiscard]] std::size_t point_size() const { return rows_.size() * width_; }

  std::span<Run<T>* const> runs_;
  std::size_t width_;
  /// The metrics that have a trajectory.
  std::vector<std::size_t> rows_;
  /// Per run, the ticks that it has yet to record.
  std::vector<std::span<const std::int64_t>> remaining_;
  std::int64_t next_tick_ = never;
  /// For each of the `waiting_` ticks, who recorded it, and the values as [trajectory][lane].
  std::array<LaneMask, 32> lanes_{};
  Buffer<T> values_;
  std::size_t waiting_ = 0;
};

}  // namespace trellis
