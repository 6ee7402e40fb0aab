#pragma once

#include <trellis/arguments.hpp>
#include <trellis/descent.hpp>
#include <trellis/step.hpp>

namespace trellis {

TRELLIS_HOOK(StartHook, start);
TRELLIS_HOOK(AfterEpochHook, after_epoch);
TRELLIS_HOOK(CheckHook, check);
TRELLIS_HOOK(ScratchHook, scratch);
TRELLIS_HOOK(StateMatricesHook, tensor_state);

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
  if constexpr (requires { Author::temporaries; }) {
    traits.temporaries = Author::temporaries;
  }
  if constexpr (requires { TensorStateHook{&Author::tensor_state}; }) {
    traits.tensor_state = &Author::tensor_state;
  }
  traits.parameters = &parameters_of<Author>;
  if constexpr (requires { Author::decouples_decay; }) {
    traits.decouples_decay = &Author::decouples_decay;
  }
  return traits;
}

template <class T, std::size_t WeightState, std::size_t RunState>
struct RuleStep : Step<T, WeightState, RunState> {};
template <class Author, class T = double>
using StepOf = RuleStep<T, rule_traits<Author>().weight_state, rule_traits<Author>().run_state>;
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
concept DeclaresTensorState =
    StateMatricesHook<Author>::is_absent || requires { TensorStateHook{&Author::tensor_state}; };
template <class Author>
concept RuleFormula = TakesSteps<Author> && HasTrainingHooks<Author> && HasPlanningHooks<Author> &&
                      DeclaresTensorState<Author>;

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
  static_assert(DeclaresTensorState<Author>,
                "write `static std::vector<StateMatrix> tensor_state(const WeightTensor&, const "
                "Settings&)`");
};

/// 2⁶⁴ over the golden ratio, whose multiples keep series of random numbers far apart.
inline constexpr std::uint64_t draws_apart = 0x9e3779b97f4a7c15;

/// Calls the functions of a rule or a transform, with a `Step` and the parameters of `Author`.
template <class Author, class T>
class Stepper {
 public:
  Stepper(const GroupInputs<T>& inputs, Stream stream)
      : width_(inputs.pack.width()),
        weight_count_(inputs.parameters.count),
        layers_(inputs.parameters.layers),
        tensors_(group_tensors(layers_, inputs.parameters.tensors, traits.tensor_state,
                               inputs.pack.settings)),
        gradient_(inputs.gradient),
        loss_(inputs.loss),
        host_(inputs.pack.host),
        lanes_(inputs.pack.lanes.data()),
        stream_(stream),
        arguments_(inputs.pack),
        scratch_(scratch_size(inputs.parameters.layers) * width_),
        workspace_(inputs.pack) {}

  static std::size_t scratch_size(const std::vector<Layer>& layers) {
    if constexpr (!ScratchHook<Author>::is_absent) {
      return Author{}.scratch(layers);
    } else {
      return 0;
    }
  }

  /// `View` derives from `Step`. Returns the lanes that are no longer finite.
  template <class View, class Formula>
  LaneMask apply(const State<T>& state, std::int64_t number, std::uint64_t first_draw,
                 Formula formula) {
    T* const per_run = run_state(state);
    // One look at all the lanes, since a tiny network's step would wait for each.
    std::array<T, most_lanes> faults;
    Vec<T> all_faults = 0;
    for_each_group<T>(width_, [&](const LaneGroup<T>& group) {
      View step{{.number = number,
                 .loss = group.load(loss_),
                 .layers = layers_,
                 .tensors = tensors_,
                 .group = group,
                 .weight_count = weight_count_,
                 .weights = state.weights,
                 .gradient = gradient_,
                 .weight_state = state.optimizer,
                 .tensor_state = per_run + padded(traits.run_state) * width_,
                 .workspace = &workspace_,
                 .scratch = scratch_.data(),
                 .host = host_,
                 .lanes = lanes_,
                 .stream = stream_,
                 .draws = first_draw}};
      call(formula, step, group, per_run);
      const Vec<T> own = step.faults | group.fault(step.loss);
      own.store(&faults[group.first_lane()]);
      all_faults = all_faults | own;
    });
    LaneMask diverged = 0;
    if (any(is_nan(all_faults))) [[unlikely]] {
      for_each_group<T>(width_, [&](const LaneGroup<T>& group) {
        diverged |= group.lanes_where(is_nan(Vec<T>::load(&faults[group.first_lane()])));
      });
    }
    return diverged;
  }

  void after_epoch(const State<T>& state, std::int64_t done) {
    for_each_group<T>(width_, [&](const LaneGroup<T>& group) {
      EpochOf<Author, T> epoch{.number = done, .loss = group.load(loss_)};
      call(AfterEpochHook<Author>{}, epoch, group, run_state(state));
    });
  }

  Buffer<T>* argument(std::string_view name) { return arguments_.find(name); }

 private:
  static constexpr RuleTraits traits = rule_traits<Author>();

  [[nodiscard]] T* run_state(const State<T>& state) const {
    return state.optimizer + traits.weight_state * padded(weight_count_) * width_;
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

  std::size_t width_;
  std::size_t weight_count_;
  std::span<const Layer> layers_;
  std::vector<GroupTensor> tensors_;
  const T* gradient_;
  const T* loss_;
  const Host* host_;
  const Lane<T>* lanes_;
  Stream stream_;
  Arguments<T, Author> arguments_;
  Buffer<T> scratch_;
  MatrixWorkspace<T> workspace_;
};

/// Trains with `Author`'s `operator()(step, parameters...)`; see `Step`. Each parameter group has
/// one of its own.
///
/// Its parameter `lr` follows the schedule. If it declares `weight_decay`, it applies that itself.
/// It may also have:
/// - `weight_state` and `run_state`: how many numbers it keeps for each weight and for each run;
/// - a static `tensor_state(tensor, settings)`: the matrices that it keeps for a tensor;
/// - `temporaries`: how many matrices it makes at once, for the check on memory;
/// - `trajectories`: a `std::array` of names, under which the first numbers a run are recorded;
/// - `gradient_at`: the index of the weight state at which gradients are taken, in place of the
///   weights, which are still what is measured and stored;
/// - `start(step, parameters...)`, for a state that does not start at zero; there is no
///   gradient yet;
/// - `after_epoch(epoch, parameters...)`, which is also called after `start`; see `Epoch`;
/// - a static `scratch(layers)`: the elements that it needs in `step.scratch`;
/// - a static `decouples_decay(settings, tensor)`: whether it multiplies that tensor by
///   1 - lr weight_decay, which transforms may treat apart from the rest of its step;
/// - a static `check(settings)` that throws an InputError.
template <class Author, class T>
class Rule final : public GroupRule<T> {
 public:
  explicit Rule(const GroupInputs<T>& inputs)
      : stepper_(inputs, Stream::optimizer), first_draw_(inputs.parameters.offset * draws_apart) {}

  static std::unique_ptr<GroupRule<T>> make(const GroupInputs<T>& inputs) {
    return std::make_unique<Rule>(inputs);
  }

  void start(const State<T>& state) override {
    if constexpr (!StartHook<Author>::is_absent) {
      stepper_.template apply<View>(state, 0, first_draw_, StartHook<Author>{});
    }
  }

  TRELLIS_KERNEL LaneMask step(const State<T>& state, std::int64_t number) override {
    return stepper_.template apply<View>(state, number, first_draw_, Author{});
  }

  void after_epoch(const State<T>& state, std::int64_t done) override {
    if constexpr (rule_traits<Author>().watches_loss) {
      stepper_.after_epoch(state, done);
    }
  }

  Buffer<T>* argument(std::string_view name) override { return stepper_.argument(name); }

 private:
  using View = StepOf<Author, T>;

  Stepper<Author, T> stepper_;
  std::uint64_t first_draw_;
};

template <class Author>
struct RuleOf final : OptimizerPlugin {
  RuleOf() { declare<Author>(descent_parameters()); }

  [[nodiscard]] OptimizerPlan plan(const Problem& problem, const ModelPlan& model) const override {
    if constexpr (!CheckHook<Author>::is_absent) {
      Author{}.check(problem.settings);
    }
    return descent_plan(problem, model, rule_traits<Author>(),
                        Stepper<Author, double>::scratch_size);
  }
  [[nodiscard]] std::unique_ptr<Optimizer<float>> create(
      const TrainingPack<float>& pack) const override {
    return make_descent(pack, rule_traits<Author>(), Rule<Author, float>::make);
  }
  [[nodiscard]] std::unique_ptr<Optimizer<double>> create(
      const TrainingPack<double>& pack) const override {
    return make_descent(pack, rule_traits<Author>(), Rule<Author, double>::make);
  }
};

}  // namespace trellis

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names of types
/// Exports an optimizer that is a state and one update.
#define TRELLIS_RULE(Author, name) \
  TRELLIS_PLUGIN(::trellis::RuleContract<Author>::Export<::trellis::RuleOf<Author>>, name)
// NOLINTEND(bugprone-macro-parentheses)
