#pragma once

#include <algorithm>
#include <chrono>
#include <utility>

#include "engine/resources.hpp"

namespace trellis {

using Clock = std::chrono::steady_clock;

/// A pack's CPU time, and the part of it that is not spent measuring.
class Stopwatch {
 public:
  struct Lap {
    double seconds = 0;
    double training = 0;
  };

  void start() {
    latest_ = 0;
    lap_start_ = mark_ = read_exactly();
    training_ = 0;
    is_training_ = true;
  }

  /// While it lives, time is not spent training.
  class Pause {
   public:
    explicit Pause(Stopwatch& watch) : watch_(watch) {
      watch_.mark(std::exchange(watch_.is_training_, false));
    }
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause() { watch_.mark(std::exchange(watch_.is_training_, true)); }

   private:
    Stopwatch& watch_;
  };

  /// While paused: the time since the last mark was training after all.
  void count_as_training() { mark(true); }

  /// Of this lap, up to the last mark.
  [[nodiscard]] double training() const { return training_; }

  Lap end_lap() {
    read_exactly();
    mark(is_training_);
    return {mark_ - std::exchange(lap_start_, mark_), std::exchange(training_, 0)};
  }

 private:
  void mark(bool was_training) {
    const double now = read();
    training_ += was_training ? now - mark_ : 0;
    mark_ = now;
  }

  /// Asking for the CPU time is a system call, which costs more than a tiny network's record. For a
  /// moment after one, the plain clock can be no further off than that moment.
  double read() {
    constexpr std::chrono::microseconds moment(200);
    const std::chrono::duration<double> since = Clock::now() - exact_at_;
    return since > moment ? read_exactly() : latest_ = std::max(latest_, exact_ + since.count());
  }
  double read_exactly() {
    exact_ = cpu_seconds();
    exact_at_ = Clock::now();
    return latest_ = std::max(latest_, exact_);
  }

  double exact_ = 0;
  Clock::time_point exact_at_;
  double latest_ = 0;
  double lap_start_ = 0;
  double mark_ = 0;
  double training_ = 0;
  bool is_training_ = true;
};

}  // namespace trellis
