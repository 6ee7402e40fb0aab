#pragma once

#include <trellis/interface/pack.hpp>

namespace trellis {

/// `epoch` counts steps where the run does. `state` is [number][lane], and zero at first.
template <class T>
class Schedule {
 public:
  virtual ~Schedule() = default;

  /// Writes the learning rate after `epoch` epochs: a number a lane, and at least a whole vector.
  virtual void rates(std::int64_t epoch, const double* state, T* rates) = 0;
  /// Called for a schedule with state, after each pass over the training rows. The pass took
  /// `length` of the run's epochs or steps. `loss` is that of the validation rows, or without those
  /// of the training rows.
  virtual void after_pass(std::int64_t /*epoch*/, std::int64_t /*length*/, const T* /*loss*/,
                          double* /*state*/) {}
};

class SchedulePlugin : public Factory<Schedule> {
 public:
  static constexpr Kind kind = Kind::schedule;

  /// Throws an InputError if the settings, as the schedule sees them, do not suit.
  virtual void check(const Settings& /*settings*/) const {}

  /// The numbers that a run keeps for each parameter group.
  std::size_t state = 0;
};

}  // namespace trellis
