#pragma once

#include <array>
#include <mutex>
#include <span>

#include <trellis/matrix.hpp>
#include <trellis/random.hpp>

namespace trellis {

/// A rule's own numbers a run, zero at first.
template <class V, std::size_t Count>
struct RunNumbers : std::array<V, Count> {
  using std::array<V, Count>::operator=;
  RunNumbers() = default;
  RunNumbers(const RunNumbers& /*other*/) {
    static_assert(Count == 0,
                  "a copy loses its changes, so write `auto& step`, `auto& epoch` and "
                  "`auto& [a, b] = step.state`");
  }
};

/// What a gradient rule sees of one step of some runs. Where layers have `lr_scale` or
/// `decay_scale`, it sees one parameter group at a time, as if that were the whole model.
///
/// The functions that it takes have the parameters `(weight, gradient, state...)`, with as many of
/// the rule's `WeightState` numbers a weight as they need.
template <class T, std::size_t WeightState, std::size_t RunState>
struct Step {
  using V = Vec<T>;

  /// 1 at a run's first step; 0 in the rule's `start`.
  std::int64_t number;
  RunNumbers<V, RunState> state{};
  /// The loss of this step's batch.
  V loss;
  /// Each of these two covers every weight. Those outside the model's matrices come as a layer
  /// that has no inputs, and so only a bias.
  std::span<const Layer> layers;
  std::span<const GroupTensor> tensors;

  /// Changes every weight and its state.
  template <class Change>
  TRELLIS_INLINE void update(Change change) {
    faults = faults | with_arrays<Change, void>({0, weight_count}, [&](auto*... arrays) {
               if (weight_count >= least_shared) [[unlikely]] {
                 return update_shared(*host, group, weight_count, change, arrays...);
               }
               return group.for_each(weight_count, change, arrays...);
             });
  }
  template <class Change>
  TRELLIS_INLINE void update(WeightRange range, Change change) {
    faults = faults | with_arrays<Change, void>(range, [&](auto*... arrays) {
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
    return with_arrays<Term, V>(
        range, [&](const auto*... arrays) { return group.sum(range.count, term, arrays...); });
  }

  /// A tensor's weights, its gradient, or the `index`-th number of its weights' state, as a matrix
  /// whose rows are `axes`. The gradient cannot be changed.
  LaneMatrix<T> weights_of(const GroupTensor& tensor, RowAxes axes = {}) {
    return tensor_matrix(*workspace, group.first_lane(), weights, tensor, axes, &faults);
  }
  LaneMatrix<T> gradient_of(const GroupTensor& tensor, RowAxes axes = {}) {
    return tensor_matrix(*workspace, group.first_lane(), const_cast<T*>(gradient), tensor, axes,
                         &faults, true);
  }
  LaneMatrix<T> weight_state_of(const GroupTensor& tensor, std::size_t index, RowAxes axes = {}) {
    if (index >= WeightState) {
      throw std::logic_error("the index of `weight_state_of` must be below `weight_state`");
    }
    return tensor_matrix(*workspace, group.first_lane(), state_array(index), tensor, axes, &faults);
  }
  /// The `index`-th of the matrices that the rule's `tensor_state` gave for this tensor.
  LaneMatrix<T> state_of(const GroupTensor& tensor, std::size_t index) {
    return state_matrix(*workspace, group.first_lane(), tensor_state, tensor, index, &faults);
  }

  /// A number a run, between 0 and 1. Every draw is new, and depends only on the run's seed, the
  /// step, and how many draws came before it in this step: so do not draw in a branch on `any`.
  V uniform() {
    std::array<T, most_lanes> drawn{};
    draw(drawn.data(), 1);
    return group.load(drawn.data());
  }
  V normal() {
    V radius = uniform();
    V angle = uniform();
    to_normal(radius, angle);
    return radius;
  }
  /// Draws anew the `index`-th number of every weight's state.
  void draw_uniform(std::size_t index) { draw(state_array(index), weight_count); }
  void draw_normal(std::size_t index) {
    T* const drawn = state_array(index);
    const std::size_t pairs = divide_up(weight_count, 2);
    draw(drawn, 2 * pairs);
    group.for_each(pairs, to_normal, drawn, drawn + pairs * group.width());
  }

  // The arrays themselves, for a rule that is not element-wise.
  LaneGroup<T> group;
  std::size_t weight_count;
  T* weights;
  const T* gradient;
  /// [WeightState][padded(weight_count)][lane]
  T* weight_state;
  /// The tensors' state matrices, as [element][lane].
  T* tensor_state = nullptr;
  MatrixWorkspace<T>* workspace = nullptr;
  /// The elements that the rule's `scratch` asked for. They do not outlast the step.
  T* scratch;
  const Host* host;
  const Lane<T>* lanes;
  Stream stream = Stream::optimizer;
  std::uint64_t draws = 0;
  /// NaN where something that was written is not finite.
  V faults = 0;

  [[nodiscard]] T* state_array(std::size_t index) const {
    return weight_state + index * padded(weight_count) * group.width();
  }

 protected:
  /// Fewer weights are updated before another core could join in.
  static constexpr std::size_t least_shared = 1 << 15;

  template <std::size_t>
  using Reference = V&;
  /// Only a copy or a constant can be made of a temporary. The copy at `Free` may change.
  template <class Function, std::size_t Free, std::size_t At, std::size_t... Place>
  using Taken = std::conditional_t<
      At != Free && std::is_invocable_v<Function&, std::conditional_t<Place == At, V, V&>...>,
      const V, V>;

  void draw(T* drawn, std::size_t count) {
    constexpr unsigned draw_bits = 16;
    const std::uint64_t position = (static_cast<std::uint64_t>(number) << draw_bits) + draws++;
    const std::size_t width = group.width();
    const std::size_t first = group.first_lane();
    for (std::size_t lane = first; lane < std::min(width, first + V::size); ++lane) {
      Random random(lanes[lane].seed, stream, position);
      for (std::size_t index = 0; index < count; ++index) {
        drawn[index * width + lane] = static_cast<T>((random.bits() + 0.5) * 0x1p-32);
      }
    }
  }

  /// Box and Muller's transform of two uniform numbers.
  static void to_normal(V& first, V& second) {
    const V radius = sqrt(-2 * log(first));
    const V angle = 2 * std::numbers::pi * second;
    first = radius * cos(angle);
    second = radius * sin(angle);
  }

  /// Compiles a generic `Function` with `const` on the weight and the state that it takes by value.
  /// It may then read them, but changing one is a CopyMistake.
  template <class Function, std::size_t Free, std::size_t... Place>
  static void refuse_changed_copies() {
    if constexpr (requires(Function function, Reference<Place>... numbers) {
                    function.template operator()<Taken<Function, Free, Place, Place...>...>(
                        numbers...);
                  }) {
      std::ignore = &Function::template operator()<Taken<Function, Free, Place, Place...>...>;
    }
  }

  /// Calls `use` with the weights, the gradient, and as many state arrays as `Function` takes.
  template <class Function, class Result, class Use>
  TRELLIS_INLINE V with_arrays(WeightRange range, Use use) const {
    return with_arrays<Function, Result>(range, use, std::make_index_sequence<WeightState>{});
  }
  template <class Function, class Result, class Use, std::size_t... Index>
  TRELLIS_INLINE V with_arrays(WeightRange range, Use use, std::index_sequence<Index...>) const {
    if constexpr (std::is_invocable_v<Function&, V&, V&, Reference<Index>...>) {
      static_assert(
          std::is_void_v<Result> ==
              std::is_void_v<std::invoke_result_t<Function&, V&, V&, Reference<Index>...>>,
          "a function for `update` changes `w` and returns nothing, and one for `sum` returns its "
          "term");
      refuse_changed_copies<Function, 1, 0, 1, (Index + 2)...>();
      const std::size_t width = group.width();
      return use(weights + range.first * width, gradient + range.first * width,
                 weight_state + (Index * padded(weight_count) + range.first) * width...);
    } else if constexpr (sizeof...(Index) > 0) {
      return with_arrays<Function, Result>(range, use,
                                           std::make_index_sequence<sizeof...(Index) - 1>{});
    } else {
      static_assert(sizeof(Function) == 0,
                    "a function for `update` or `sum` must take (auto& w, auto g) and then at most "
                    "`weight_state` numbers of state");
      return 0;
    }
  }

  template <class Change, class... Numbers>
  [[gnu::noinline]] static V update_shared(const Host& workers, LaneGroup<T> lanes_of,
                                           std::size_t count, Change change, Numbers*... arrays) {
    const std::size_t each = padded(divide_up(count, workers.threads()));
    std::mutex mutex;
    V all_faults = 0;
    workers.share(divide_up(count, each), [&](std::size_t part) TRELLIS_KERNEL {
      const std::size_t first = part * each;
      const V found = lanes_of.for_each(std::min(each, count - first), change,
                                        arrays + first * lanes_of.width()...);
      const std::scoped_lock lock(mutex);
      all_faults = all_faults | found;
    });
    return all_faults;
  }
};

/// What a rule's `after_epoch` sees of some runs.
template <class T, std::size_t RunState>
struct Epoch {
  /// The epochs done: 0 before the first step.
  std::int64_t number;
  RunNumbers<Vec<T>, RunState> state{};
  /// The loss over all training rows.
  Vec<T> loss;
};

}  // namespace trellis

template <class V, std::size_t Count>
struct std::tuple_size<trellis::RunNumbers<V, Count>> : tuple_size<array<V, Count>> {};
template <std::size_t Index, class V, std::size_t Count>
struct std::tuple_element<Index, trellis::RunNumbers<V, Count>> : type_identity<V> {};
