#pragma once

#include <array>
#include <mutex>
#include <span>

#include <trellis/lanes.hpp>
#include <trellis/layer.hpp>

namespace trellis {

/// The weights `first` ... `first + count - 1`.
struct WeightRange {
  std::size_t first = 0;
  std::size_t count = 0;
};

/// What a gradient rule sees of one step of some runs.
///
/// The functions that it takes have the parameters `(weight, gradient, state...)`, with as many of
/// the rule's `WeightState` numbers a weight as they need.
template <class T, std::size_t WeightState, std::size_t RunState>
struct Step {
  using V = Vec<T>;

  /// 1 at a run's first step.
  std::int64_t number;
  /// The rule's own numbers a run, zero at first.
  std::array<V, RunState> state;
  /// The loss of this step's batch.
  V loss;
  std::span<const Layer> layers;

  /// Changes every weight and its state.
  template <class Change>
  TRELLIS_INLINE void update(Change change) {
    const std::size_t threads = weight_count < least_shared ? 1 : host->threads();
    if (threads == 1) {
      update({0, weight_count}, change);
    } else {
      faults = faults | update_shared(*this, threads, change);
    }
  }
  template <class Change>
  TRELLIS_INLINE void update(WeightRange range, Change change) {
    faults = faults | with_arrays<Change>(range, [&](auto*... arrays) {
               return group.for_each(range.count, change, arrays...);
             });
  }

  /// Each run's sum of `term` over its weights: a norm or a dot product.
  template <class Term>
  [[nodiscard]] V sum(Term term) const {
    return sum({0, weight_count}, term);
  }
  template <class Term>
  [[nodiscard]] V sum(WeightRange range, Term term) const {
    return with_arrays<Term>(
        range, [&](const auto*... arrays) { return group.sum(range.count, term, arrays...); });
  }

  // The arrays themselves, for a rule that is not element-wise.
  LaneGroup<T> group;
  std::size_t weight_count;
  T* weights;
  const T* gradient;
  /// [WeightState][padded(weight_count)][lane]
  T* weight_state;
  const Host* host;
  /// NaN where something that was written is not finite.
  V faults = 0;

 private:
  /// Fewer weights are updated before another core could join in.
  static constexpr std::size_t least_shared = 1 << 15;

  template <std::size_t>
  using Reference = V&;

  template <class Function, std::size_t Used = WeightState, class Use>
  TRELLIS_INLINE V with_arrays(WeightRange range, Use use) const {
    return [&]<std::size_t... Index>(std::index_sequence<Index...>) -> V {
      if constexpr (std::is_invocable_v<Function&, V&, V&, Reference<Index>...>) {
        const std::size_t width = group.width();
        return use(weights + range.first * width, gradient + range.first * width,
                   weight_state + (Index * padded(weight_count) + range.first) * width...);
      } else {
        static_assert(Used > 0,
                      "the function takes (weight, gradient, state...), with no more state than "
                      "the rule's weight_state");
        return with_arrays<Function, Used - 1>(range, use);
      }
    }(std::make_index_sequence<Used>{});
  }

  /// Takes a copy, so that the step itself can stay in registers.
  template <class Change>
  [[gnu::noinline]] static V update_shared(Step whole, std::size_t threads, Change change) {
    const std::size_t each = padded(divide_up(whole.weight_count, threads));
    std::mutex mutex;
    V all_faults = 0;
    whole.host->share(
        divide_up(whole.weight_count, each), [&](std::size_t part) __attribute__((flatten)) {
          Step piece = whole;
          piece.update({part * each, std::min(each, whole.weight_count - part * each)}, change);
          const std::scoped_lock lock(mutex);
          all_faults = all_faults | piece.faults;
        });
    return all_faults;
  }
};

}  // namespace trellis
