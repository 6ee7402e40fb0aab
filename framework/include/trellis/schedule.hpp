#pragma once

#include <trellis/arguments.hpp>
#include <trellis/interface/schedule.hpp>
#include <trellis/maths.hpp>

namespace trellis {

/// Applies `Author`'s `operator()(epoch, epochs, parameters...)`: the factor on the learning rate
/// after `epoch` of the run's `epochs`.
template <class Author, class T>
class FormulaSchedule final : public Schedule<T> {
 public:
  explicit FormulaSchedule(const Pack<T>& pack)
      : width_(pack.width()), epochs_(pack.per_lane("train.epochs")), arguments_(pack) {}

  TRELLIS_KERNEL void factors(std::int64_t epoch, T* factors) override {
    using V = Vec<T>;
    for (std::size_t lane = 0; lane < width_; lane += V::size) {
      V(arguments_.template call<V>(Author{}, lane, V(epoch), V::load(&epochs_[lane])))
          .store(factors + lane);
    }
  }

 private:
  std::size_t width_;
  Buffer<T> epochs_;
  Arguments<T, Author> arguments_;
};

template <class Author>
struct ScheduleOf {
  template <class T>
  using Made = FormulaSchedule<Author, T>;

  struct Type final : Making<SchedulePlugin, Schedule, Made> {
    Type() { this->template declare<Author>(); }
  };
};

}  // namespace trellis

#define TRELLIS_SCHEDULE(Author, name) TRELLIS_PLUGIN(::trellis::ScheduleOf<Author>::Type, name)
