#pragma once

#include <trellis/interface/transform.hpp>
#include <trellis/rule.hpp>

namespace trellis {

/// What a transform sees of one step of some runs: all that a rule sees, for the whole model.
///
/// The functions that it takes have the parameters `(w, g, state...)`, and in `on_update`
/// `(w, g, u, state...)`. Besides the state, they can change only what their stage is about.
template <class T, Stage Now, std::size_t WeightState, std::size_t RunState>
struct TransformStep : Step<T, WeightState, RunState> {
  using Base = Step<T, WeightState, RunState>;
  using V = Vec<T>;

  /// The rule's learning rate, with the schedule applied; NaN if it has none.
  V lr;
  T* updates;

  template <class Change>
  TRELLIS_INLINE void update(Change change) {
    update({0, this->weight_count}, change);
  }
  template <class Change>
  TRELLIS_INLINE void update(WeightRange range, Change change) {
    const auto apply = [&]<class... Numbers>(Numbers*... arrays) {
      const auto guarded = [change](Given<Numbers>... numbers) { change(numbers...); };
      if (range.count >= Base::least_shared) [[unlikely]] {
        return Base::update_shared(*this->host, this->group, range.count, guarded, arrays...);
      }
      return this->group.for_each(range.count, guarded, arrays...);
    };
    this->faults = this->faults | with_stage_arrays<Change, void>(range, apply);
  }

  template <class Term>
  [[nodiscard]] V sum(Term term) const {
    return sum({0, this->weight_count}, term);
  }
  template <class Term>
  [[nodiscard]] V sum(WeightRange range, Term term) const {
    return with_stage_arrays<Term, V>(range, [&](const auto*... arrays) {
      return this->group.sum(range.count, term, arrays...);
    });
  }

  LaneMatrix<T> weights_of(const GroupTensor& tensor, RowAxes axes = {}) {
    return matrix_of(this->weights, tensor, axes, changes_weights);
  }
  LaneMatrix<T> gradient_of(const GroupTensor& tensor, RowAxes axes = {}) {
    return matrix_of(this->gradient, tensor, axes, Now == Stage::gradient);
  }
  LaneMatrix<T> update_of(const GroupTensor& tensor, RowAxes axes = {}) {
    static_assert(Now == Stage::update, "there is an update only in `on_update`");
    return matrix_of(updates, tensor, axes, true);
  }

 private:
  static constexpr bool changes_weights = Now != Stage::gradient && Now != Stage::update;
  /// The arrays that come before the state.
  static constexpr std::size_t leading = Now == Stage::update ? 3 : 2;

  template <class Number>
  using Given = std::conditional_t<std::is_const_v<Number>, const V&, V&>;

  LaneMatrix<T> matrix_of(const T* array, const GroupTensor& tensor, RowAxes axes, bool changes) {
    return tensor_matrix(*this->workspace, this->group.first_lane(), const_cast<T*>(array), tensor,
                         axes, &this->faults, !changes);
  }

  template <class Function, class Result, class Use>
  TRELLIS_INLINE V with_stage_arrays(WeightRange range, Use use) const {
    const T* const fixed_weights = this->weights;
    if constexpr (Now == Stage::gradient) {
      return with_state<Function, Result>(range, use, fixed_weights,
                                          const_cast<T*>(this->gradient));
    } else if constexpr (Now == Stage::update) {
      return with_state<Function, Result>(range, use, fixed_weights, this->gradient, updates);
    } else {
      return with_state<Function, Result>(range, use, this->weights, this->gradient);
    }
  }

  /// Calls `use` with `arrays`, and with as many arrays of state as `Function` takes.
  template <class Function, class Result, class Use, class... Numbers>
  TRELLIS_INLINE V with_state(WeightRange range, Use use, Numbers*... arrays) const {
    constexpr std::size_t taken = sizeof...(Numbers) - leading;
    if constexpr (std::is_invocable_v<Function&, Given<Numbers>...>) {
      static_assert(std::is_void_v<Result> ==
                        std::is_void_v<std::invoke_result_t<Function&, Given<Numbers>...>>,
                    "a function for `update` changes its parameters and returns nothing, and one "
                    "for `sum` returns its term");
      [&]<std::size_t... Place>(std::index_sequence<Place...>) {
        Base::template refuse_changed_copies<Function, sizeof...(Place), Place...>();
      }(std::index_sequence_for<Numbers...>{});
      return use(arrays + range.first * this->group.width()...);
    } else if constexpr (taken < WeightState) {
      return with_state<Function, Result>(range, use, arrays..., this->state_array(taken));
    } else {
      static_assert(sizeof(Function) == 0,
                    "a function for `update` or `sum` must take (auto w, auto g), in `on_update` "
                    "also u, and then at most `weight_state` numbers of state");
      return 0;
    }
  }
};

TRELLIS_HOOK(ProbeHook, probe);
TRELLIS_HOOK(GradientHook, on_gradient);
TRELLIS_HOOK(UpdateHook, on_update);
TRELLIS_HOOK(WeightsHook, on_weights);

template <class Author, Stage Now>
using StageHook =
    std::tuple_element_t<static_cast<std::size_t>(Now),
                         std::tuple<StartHook<Author>, ProbeHook<Author>, GradientHook<Author>,
                                    UpdateHook<Author>, WeightsHook<Author>>>;
template <class Author, Stage Now, class T = double>
using TransformStepOf =
    TransformStep<T, Now, rule_traits<Author>().weight_state, rule_traits<Author>().run_state>;

template <class Author, Stage... Each>
concept HasSomeStage = (!StageHook<Author, Each>::is_absent || ...);
template <class Author, Stage... Each>
concept StagesTakeSteps = (AbsentOrFormula<Author, void, StageHook<Unchanging<Author>, Each>,
                                           TransformStepOf<Author, Each>&> &&
                           ...);

template <class Author>
concept ActsInSteps =
    !std::is_final_v<Author> &&
    HasSomeStage<Author, Stage::probe, Stage::gradient, Stage::update, Stage::weights>;
template <class Author>
concept HasStageHooks = StagesTakeSteps<Author, Stage::start, Stage::probe, Stage::gradient,
                                        Stage::update, Stage::weights>;
template <class Author>
concept LacksRuleHooks = AfterEpochHook<Author>::is_absent && !rule_traits<Author>().gradient_at;
template <class Author>
concept TransformFormula =
    ActsInSteps<Author> && HasStageHooks<Author> && HasPlanningHooks<Author> &&
    DeclaresTensorState<Author> && LacksRuleHooks<Author>;

template <class Author>
struct TransformContract : PluginContract<Author, TransformFormula<Author>> {
  static_assert(ActsInSteps<Author>,
                "a transform is a struct, not `final`, with at least one of `probe`, "
                "`on_gradient`, `on_update` and `on_weights`");
  static_assert(HasStageHooks<Author>,
                "`start`, `probe`, `on_gradient`, `on_update` and `on_weights` must be const, and "
                "take `auto& step` and one more argument for each entry of the tuple `parameters`");
  static_assert(HasPlanningHooks<Author> && DeclaresTensorState<Author>,
                "`check` must take only (const Settings&), and a static `tensor_state` (const "
                "WeightTensor&, const Settings&)");
  static_assert(LacksRuleHooks<Author>, "only a rule can have `after_epoch` or `gradient_at`");
};

/// Calls those of these functions that `Author` has, each with `(step, parameters...)`:
/// - `start`, before the first step, when there is no gradient yet;
/// - `probe` moves a copy of the weights, at which the batch's gradient is then taken again;
/// - `on_gradient` changes the gradient, before clipping and the rule;
/// - `on_update` changes the step u that the rule would add to the weights;
/// - `on_weights` changes the weights after that.
///
/// It declares its state, `trajectories` and `check` as a `Rule` does. With `measured`, the weight
/// state of that index starts as the weights, and is measured and stored in their place.
template <class Author, class T>
class StagedTransform final : public Transform<T> {
 public:
  StagedTransform(const GroupInputs<T>& inputs, std::uint64_t draws)
      : stepper_(inputs, Stream::transform), draws_(draws) {}

  LaneMask apply(Stage stage, const StageArrays<T>& arrays, std::int64_t number) override {
    switch (stage) {
      case Stage::start:
        return apply<Stage::start>(arrays, number);
      case Stage::probe:
        return apply<Stage::probe>(arrays, number);
      case Stage::gradient:
        return apply<Stage::gradient>(arrays, number);
      case Stage::update:
        return apply<Stage::update>(arrays, number);
      default:
        return apply<Stage::weights>(arrays, number);
    }
  }

 private:
  template <Stage Now>
  TRELLIS_KERNEL LaneMask apply(const StageArrays<T>& arrays, std::int64_t number) {
    if constexpr (StageHook<Author, Now>::is_absent) {
      return 0;
    } else {
      const auto call = [&](auto& step, auto&&... parameters) {
        step.lr = step.group.load(arrays.rates);
        step.updates = arrays.update;
        StageHook<Author, Now>{}(step, parameters...);
      };
      return stepper_.template apply<TransformStepOf<Author, Now, T>>(
          {.weights = arrays.weights, .optimizer = arrays.state}, number,
          draws_ + static_cast<std::uint64_t>(Now) * draws_apart, call);
    }
  }

  Stepper<Author, T> stepper_;
  std::uint64_t draws_;
};

template <class Author>
struct TransformOf final : TransformPlugin {
  TransformOf() {
    declare<Author>();
    traits = rule_traits<Author>();
    [&]<std::size_t... Index>(std::index_sequence<Index...>) {
      (stages.set(Index, !StageHook<Author, static_cast<Stage>(Index)>::is_absent), ...);
    }(std::make_index_sequence<stage_count>{});
    if constexpr (requires { Author::measured; }) {
      static_assert(Author::measured < rule_traits<Author>().weight_state,
                    "`measured` must be below `weight_state`");
      measured = Author::measured;
    }
  }

  void check(const Settings& settings) const override {
    if constexpr (!CheckHook<Author>::is_absent) {
      Author{}.check(settings);
    }
  }
  [[nodiscard]] std::unique_ptr<Transform<float>> create(const GroupInputs<float>& inputs,
                                                         std::uint64_t draws) const override {
    return std::make_unique<StagedTransform<Author, float>>(inputs, draws);
  }
  [[nodiscard]] std::unique_ptr<Transform<double>> create(const GroupInputs<double>& inputs,
                                                          std::uint64_t draws) const override {
    return std::make_unique<StagedTransform<Author, double>>(inputs, draws);
  }
};

}  // namespace trellis

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names of types
/// Exports a transform, for `optimizer.transforms`.
#define TRELLIS_TRANSFORM(Author, name) \
  TRELLIS_PLUGIN(::trellis::TransformContract<Author>::Export<::trellis::TransformOf<Author>>, name)
// NOLINTEND(bugprone-macro-parentheses)
