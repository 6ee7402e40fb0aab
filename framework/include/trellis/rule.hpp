#pragma once

#include <trellis/arguments.hpp>
#include <trellis/descent.hpp>
#include <trellis/step.hpp>

namespace trellis {

TRELLIS_HOOK(StartHook, start);
TRELLIS_HOOK(AfterEpochHook, after_epoch);
TRELLIS_HOOK(CheckHook, check);
TRELLIS_HOOK(ScratchHook, scratch);

template <class Author>
constexpr RuleTraits rule_traits() {
  RuleTraits traits;
  traits.watches_loss = !AfterEpochHook<Author>::is_absent;
  if constexpr (requires { Author::weight_state; }) {
    traits.weight_state = Author::weight_state;
  }
  if constexpr (requires { Author::run_state; }) {
    traits.run_state = Author::run_state;
  }
  if constexpr (requires { Author::trajectories; }) {
    static_assert(Author::trajectories.size() <= Author::run_state,
                  "each of `trajectories` needs a number of `run_state`");
    traits.trajectories = Author::trajectories;
  }
  if constexpr (requires { Author::gradient_at; }) {
    static_assert(Author::gradient_at < Author::weight_state,
                  "`gradient_at` must be below `weight_state`");
    traits.gradient_at = Author::gradient_at;
  }
  return traits;
}

template <class Author, class T = double>
using StepOf = Step<T, rule_traits<Author>().weight_state, rule_traits<Author>().run_state>;
template <class Author, class T = double>
using EpochOf = Epoch<T, rule_traits<Author>().run_state>;

template <class Author>
concept TakesSteps =
    !std::is_final_v<Author> && FormulaOf<Author, void, Unchanging<Author>, StepOf<Author>&>;
template <class Author>
concept HasTrainingHooks =
    AbsentOrFormula<Author, void, StartHook<Unchanging<Author>>, StepOf<Author>&> &&
    AbsentOrFormula<Author, void, AfterEpochHook<Unchanging<Author>>, EpochOf<Author>&>;
template <class Author>
concept HasPlanningHooks = AbsentOrTakes<CheckHook<Author>, const Settings&> &&
                           AbsentOrTakes<ScratchHook<Author>, const std::vector<Layer>&>;
template <class Author>
concept RuleFormula = TakesSteps<Author> && HasTrainingHooks<Author> && HasPlanningHooks<Author>;

template <class Author>
struct RuleContract : PluginContract<Author, RuleFormula<Author>> {
  static_assert(TakesSteps<Author>,
                "a rule is a struct, not `final`, with a `void operator()(auto& step, ...) const` "
                "with one more "
                "argument for each entry of the tuple `parameters`");
  static_assert(!TakesSteps<Author> || HasTrainingHooks<Author>,
                "`start` and `after_epoch` must be const, and take `auto& step` or `auto& epoch` "
                "and one more argument for each entry of `parameters`");
  static_assert(HasPlanningHooks<Author>,
                "`check` must take only (const Settings&), and `scratch` only the layers");
};

/// Trains with `Author`'s `operator()(step, parameters...)`; see `Step`.
///
/// Its parameter `lr` follows the schedule. If it declares `weight_decay`, it applies that itself.
/// It may also have:
/// - `weight_state` and `run_state`: how many numbers it keeps for each weight and for each run;
/// - `trajectories`: a `std::array` of names, under which the first numbers a run are recorded;
/// - `gradient_at`: the index of the weight state at which gradients are taken, in place of the
///   weights, which are still what is measured and stored;
/// - `start(step, parameters...)`, for a state that does not start at zero; there is no
///   gradient yet;
/// - `after_epoch(epoch, parameters...)`, which is also called after `start`; see `Epoch`;
/// - a static `scratch(layers)`: the elements that it needs in `step.scratch`;
/// - a static `check(settings)` that throws an InputError.
template <class Author, class T>
class Rule final : public Descent<T> {
 public:
  static OptimizerPlan plan(const Problem& problem, const ModelPlan& model) {
    if constexpr (!CheckHook<Author>::is_absent) {
      Author{}.check(problem.settings);
    }
    OptimizerPlan plan = descent_plan(problem, model, traits);
    plan.scratch += scratch_size(model);
    return plan;
  }

  explicit Rule(const TrainingPack<T>& pack) : Rule(pack, Arguments<T, Author>(pack)) {}

  void start(const State<T>& state) override {
    if constexpr (!StartHook<Author>::is_absent) {
      apply(state, 0, StartHook<Author>{});
    }
    after_epoch(state, 0);
  }

 private:
  static constexpr RuleTraits traits = rule_traits<Author>();

  static std::size_t scratch_size(const ModelPlan& model) {
    if constexpr (!ScratchHook<Author>::is_absent) {
      return Author{}.scratch(covering_layers(model));
    } else {
      return 0;
    }
  }

  Rule(const TrainingPack<T>& pack, Arguments<T, Author> arguments)
      : Descent<T>(pack, traits, arguments.find("weight_decay") == nullptr),
        arguments_(std::move(arguments)),
        layers_(covering_layers(*pack.plan)),
        scratch_(scratch_size(*pack.plan) * pack.width()) {
    if (Buffer<T>* rates = arguments_.find("lr")) {
      this->schedule(*rates);
    }
  }

  TRELLIS_KERNEL LaneMask step(const State<T>& state, std::int64_t number) override {
    return apply(state, number, Author{});
  }

  template <class Formula>
  LaneMask apply(const State<T>& state, std::int64_t number, Formula formula) {
    const ModelPlan& model = *this->pack_.plan;
    T* const per_run = this->state_array(state, traits.weight_state);
    LaneMask diverged = 0;
    for_each_group<T>(this->width_, [&](const LaneGroup<T>& group) {
      StepOf<Author, T> step{.number = number,
                             .loss = group.load(this->loss_.data()),
                             .layers = layers_,
                             .tensors = model.tensors,
                             .group = group,
                             .weight_count = model.weights,
                             .weights = state.weights,
                             .gradient = this->gradient_.data(),
                             .weight_state = state.optimizer,
                             .scratch = scratch_.data(),
                             .host = this->pack_.host,
                             .lanes = this->pack_.lanes.data()};
      call(formula, step, group, per_run);
      diverged |= group.lanes_where(is_nan(step.faults | group.fault(step.loss)));
    });
    return diverged;
  }

  void after_epoch(const State<T>& state, std::int64_t done) override {
    if constexpr (traits.watches_loss) {
      this->find_train_loss(state);
      for_each_group<T>(this->width_, [&](const LaneGroup<T>& group) {
        EpochOf<Author, T> epoch{.number = done, .loss = group.load(this->loss_.data())};
        call(AfterEpochHook<Author>{}, epoch, group, this->state_array(state, traits.weight_state));
      });
    }
  }

  /// Calls `formula(view, parameters...)`, with the numbers of `per_run` as the view's state.
  template <class Formula, class View>
  TRELLIS_INLINE void call(Formula formula, View& view, const LaneGroup<T>& group,
                           T* per_run) const {
    TRELLIS_UNROLL
    for (std::size_t index = 0; index != traits.run_state; ++index) {
      view.state[index] = group.load(per_run + index * group.width());
    }
    arguments_.template call<Vec<T>>(formula, group.first_lane(), view);
    TRELLIS_UNROLL
    for (std::size_t index = 0; index != traits.run_state; ++index) {
      group.store(view.state[index], per_run + index * group.width());
    }
  }

  Arguments<T, Author> arguments_;
  std::vector<Layer> layers_;
  Buffer<T> scratch_;
};

template <class Author>
struct RuleOf {
  template <class T>
  using Made = Rule<Author, T>;

  struct Type final : OptimizerFactory<Made> {
    Type() { this->template declare<Author>(descent_parameters()); }
  };
};

}  // namespace trellis

/// Exports an optimizer that is a state and one update.
#define TRELLIS_RULE(Author, name) \
  TRELLIS_PLUGIN(::trellis::RuleContract<Author>::Export<::trellis::RuleOf<Author>::Type>, name)
