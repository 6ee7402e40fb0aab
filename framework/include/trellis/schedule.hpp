#pragma once

#include <algorithm>

#include <trellis/arguments.hpp>
#include <trellis/interface/schedule.hpp>
#include <trellis/maths.hpp>

namespace trellis {

template <class Author, class V = Vec<double>>
concept ScheduleFormula = FormulaOf<Author, V, Unchanging<Author>, const V&, V, const V&>;

template <class Author>
struct ScheduleContract : PluginContract<Author, ScheduleFormula<Author>> {
  static_assert(ScheduleFormula<Author>,
                "a schedule needs a public `auto operator()(auto lr, auto epoch, auto epochs, ...) "
                "const` with one more argument for each entry of the tuple `parameters`");
};

/// The `lr` beside the key that chose the schedule: `optimizer.inner.lr` in a wrapped rule.
inline std::string rate_key(const Settings& schedule) {
  const std::string scope = schedule.key("");
  return scope.substr(0, scope.rfind('.', scope.size() - 2)) + ".lr";
}

/// The base of every schedule: the warm-up that comes before it.
template <class T>
class WarmedSchedule : public Schedule<T> {
 protected:
  explicit WarmedSchedule(const Pack<T>& pack)
      : width_(pack.width()),
        warmup_(pack.settings.integer("warmup")),
        lr_(pack.per_lane(rate_key(pack.settings))) {}

  /// Whether `epoch` lies in the warm-up, in which case it writes the `rates`.
  TRELLIS_INLINE bool warms_up(std::int64_t epoch, T* rates) const {
    using V = Vec<T>;
    for (std::size_t lane = 0; epoch < warmup_ && lane < width_; lane += V::size) {
      (V::load(&lr_[lane]) * (epoch + 1) / (warmup_ + 1)).store(rates + lane);
    }
    return epoch < warmup_;
  }

  /// Sets each lane's rate to `rate_of(lane)`.
  void set_rates(T* rates, auto rate_of) const {
    for (std::size_t lane = 0; lane < std::max(width_, vector_width<T>); ++lane) {
      rates[lane] = lane < width_ ? static_cast<T>(rate_of(lane)) : rates[0];
    }
  }

  std::size_t width_;
  std::int64_t warmup_;
  Buffer<T> lr_;
};

/// Applies `Author`'s `operator()(lr, epoch, epochs, parameters...)`: the learning rate after
/// `epoch` of the run's `epochs`. Both count from the end of the warm-up.
template <class Author, class T>
class FormulaSchedule final : public WarmedSchedule<T> {
 public:
  explicit FormulaSchedule(const Pack<T>& pack)
      : WarmedSchedule<T>(pack),
        epochs_(pack.per_lane(pack.settings.has("planned_length") ? "planned_length"
                                                                  : pack.length_key())),
        arguments_(pack) {}

  TRELLIS_KERNEL void rates(std::int64_t epoch, const double* /*state*/, T* rates) override {
    using V = Vec<T>;
    if (this->warms_up(epoch, rates)) {
      return;
    }
    for (std::size_t lane = 0; lane < this->width_; lane += V::size) {
      const V lr = V::load(&this->lr_[lane]);
      const V epochs = V::load(&epochs_[lane]) - this->warmup_;
      V(arguments_.template call<V>(Author{}, lane, lr, V(epoch - this->warmup_), epochs))
          .store(rates + lane);
    }
  }

 private:
  Buffer<T> epochs_;
  Arguments<T, Author> arguments_;
};

/// The plugin of a `WarmedSchedule`, whose `help` and `parameters` are those of `Author`.
template <template <class> class Made, class Author = Made<double>>
struct ScheduleFactory : PluginFactory<SchedulePlugin, Schedule, Made> {
  ScheduleFactory() {
    this->template declare<Author>(
        {Integer{
             "warmup", 0,
             "Epochs before the schedule starts, in which the rate rises to `lr` in equal steps",
             non_negative},
         Integer{"planned_length", no_default,
                 "The epochs that the schedule takes the run to have; by default those that it has",
                 non_negative}});
  }
};

template <class Author>
struct ScheduleOf {
  template <class T>
  using Made = FormulaSchedule<Author, T>;
  using Type = ScheduleFactory<Made, Author>;
};

}  // namespace trellis

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names of types
#define TRELLIS_SCHEDULE(Author, name)                                                             \
  TRELLIS_PLUGIN(::trellis::ScheduleContract<Author>::Export<::trellis::ScheduleOf<Author>::Type>, \
                 name)
// NOLINTEND(bugprone-macro-parentheses)
