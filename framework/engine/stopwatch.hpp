#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <limits>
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

  /// A kind of pause that comes again and again. If it is short, reading the clock would be much of
  /// its cost. It is then timed only now and then, and otherwise taken to last as long as before.
  struct Routine {
    /// The shorter of the last two times, as one may hold an interrupt.
    double seconds = std::numeric_limits<double>::infinity();
    double latest = std::numeric_limits<double>::infinity();
    int untimed = 0;
  };

  void start(std::int64_t step) {
    latest_ = 0;
    lap_start_ = mark_ = read();
    training_ = training_at_pause_ = untimed_ = shown_ = 0;
    timed_step_ = step;
    state_ = State::training;
  }

  /// While it lives, time is not spent training.
  class Pause {
   public:
    Pause(Stopwatch& watch, std::int64_t step, Routine* routine = nullptr)
        : watch_(watch), routine_(routine) {
      if (routine != nullptr && watch.may_skip(*routine, step)) {
        ++routine->untimed;
        watch.untimed_ += routine->seconds;
        watch.state_ = State::untimed_pause;
      } else {
        watch.begin_timed_pause(step);
      }
    }
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;
    ~Pause() {
      if (std::exchange(watch_.state_, State::training) == State::timed_pause) {
        const double seconds = watch_.mark(false);
        if (routine_ != nullptr) {
          *routine_ = {std::min(seconds, routine_->latest), seconds};
        }
      }
    }

   private:
    Stopwatch& watch_;
    Routine* routine_;
  };

  /// While paused: the time since the last mark was training after all.
  void count_as_training() {
    if (state_ == State::timed_pause) {
      mark(true);
    }
  }

  /// While paused at `step`: the training of this lap so far. It never falls.
  [[nodiscard]] double training(std::int64_t step) {
    return shown_ = std::max(shown_, training_ + expected(step));
  }

  Lap end_lap() {
    mark(state_ == State::training);
    const double training = std::max(training_, shown_);
    training_ = training_at_pause_ = shown_ = 0;
    return {std::max(mark_ - std::exchange(lap_start_, mark_), training), training};
  }

 private:
  enum class State { training, timed_pause, untimed_pause };

  /// The training between the last timed pause and `step`, at the pace before that pause.
  [[nodiscard]] double expected(std::int64_t step) const {
    return static_cast<double>(step - timed_step_) * seconds_a_step_;
  }

  [[nodiscard]] bool may_skip(const Routine& routine, std::int64_t step) const {
    constexpr double longest_pause = 5e-6;
    constexpr double longest_guess = 20e-6;
    constexpr int most_in_a_row = 31;
    return routine.seconds < longest_pause && routine.untimed < most_in_a_row &&
           expected(step) < longest_guess;
  }

  void begin_timed_pause(std::int64_t step) {
    mark(true);
    if (step > timed_step_) {
      seconds_a_step_ = (training_ - training_at_pause_) / static_cast<double>(step - timed_step_);
      training_at_pause_ = training_;
    }
    timed_step_ = step;
    state_ = State::timed_pause;
  }

  /// Returns the time since the last mark, without the untimed pauses.
  double mark(bool was_training) {
    const double now = read();
    const double seconds =
        std::max(now - std::exchange(mark_, now) - std::exchange(untimed_, 0), 0.0);
    training_ += was_training ? seconds : 0;
    return seconds;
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
  State state_ = State::training;
  /// The pauses since the last mark.
  double untimed_ = 0;
  /// Of the last timed pause.
  std::int64_t timed_step_ = 0;
  double training_at_pause_ = 0;
  double seconds_a_step_ = 1;
  /// The most that `training` has given.
  double shown_ = 0;
};

}  // namespace trellis
