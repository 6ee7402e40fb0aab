#pragma once

#include <trellis/interface/pack.hpp>

namespace trellis {

template <class T>
class Schedule {
 public:
  virtual ~Schedule() = default;

  /// Writes the learning rate after `epoch` epochs, or steps where the run counts those: a number a
  /// lane, and at least a whole vector.
  virtual void rates(std::int64_t epoch, T* rates) = 0;
};

class SchedulePlugin : public Factory<Schedule> {
 public:
  static constexpr Kind kind = Kind::schedule;
};

}  // namespace trellis
