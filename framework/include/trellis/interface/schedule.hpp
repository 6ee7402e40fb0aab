#pragma once

#include <trellis/interface/pack.hpp>

namespace trellis {

template <class T>
class Schedule {
 public:
  virtual ~Schedule() = default;

  /// Writes what the learning rate is multiplied by after `epoch` epochs: a number a lane, and at
  /// least a whole vector.
  virtual void factors(std::int64_t epoch, T* factors) = 0;
};

class SchedulePlugin : public Factory<Schedule> {
 public:
  static constexpr Kind kind = Kind::schedule;
};

}  // namespace trellis
