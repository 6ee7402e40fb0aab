#pragma once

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

/// Applies `Author`'s `operator()(lr, epoch, epochs, parameters...)`: the learning rate after
/// `epoch` of the run's `epochs`. Both count from the end of the warm-up, which any schedule has.
template <class Author, class T>
class FormulaSchedule final : public Schedule<T> {
 public:
  explicit FormulaSchedule(const Pack<T>& pack)
      : width_(pack.width()),
        warmup_(pack.settings.integer("warmup")),
        lr_(pack.per_lane(rate_key(pack.settings))),
        epochs_(pack.per_lane(pack.length_key())),
        arguments_(pack) {}

  TRELLIS_KERNEL void rates(std::int64_t epoch, T* rates) override {
    using V = Vec<T>;
    for (std::size_t lane = 0; lane < width_; lane += V::size) {
      const V lr = V::load(&lr_[lane]);
      if (epoch < warmup_) {
        (lr * (epoch + 1) / (warmup_ + 1)).store(rates + lane);
      } else {
        const V epochs = V::load(&epochs_[lane]) - warmup_;
        V(arguments_.template call<V>(Author{}, lane, lr, V(epoch - warmup_), epochs))
            .store(rates + lane);
      }
    }
  }

 private:
  /// The `lr` beside the key that chose the schedule: `optimizer.inner.lr` in a wrapped rule.
  static std::string rate_key(const Settings& settings) {
    const std::string scope = settings.key("");
    return scope.substr(0, scope.rfind('.', scope.size() - 2)) + ".lr";
  }

  std::size_t width_;
  std::int64_t warmup_;
  Buffer<T> lr_;
  Buffer<T> epochs_;
  Arguments<T, Author> arguments_;
};

template <class Author>
struct ScheduleOf {
  template <class T>
  using Made = FormulaSchedule<Author, T>;

  struct Type final : PluginFactory<SchedulePlugin, Schedule, Made> {
    Type() {
      this->template declare<Author>({Integer{
          "warmup", 0,
          "Epochs before the schedule starts, in which the rate rises to `lr` in equal steps",
          non_negative}});
    }
  };
};

}  // namespace trellis

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names of types
#define TRELLIS_SCHEDULE(Author, name)                                                             \
  TRELLIS_PLUGIN(::trellis::ScheduleContract<Author>::Export<::trellis::ScheduleOf<Author>::Type>, \
                 name)
// NOLINTEND(bugprone-macro-parentheses)
