#pragma once

#include <trellis/arguments.hpp>
#include <trellis/descent.hpp>
#include <trellis/step.hpp>

namespace trellis {

namespace detail {

struct Hooks {
  int start;
  int after_epoch;
};
/// A hook's name is ambiguous here if the author has it too. So one with the wrong parameters is an
/// error, where a test of the call would pass over it in silence.
template <class Author>
struct WithHooks : Author, Hooks {};

template <class Author>
constexpr RuleTraits rule_traits() {
  RuleTraits traits;
  traits.watches_loss = !requires { &WithHooks<Author>::after_epoch; };
  if constexpr (requires { Author::weight_state; }) {
    traits.weight_state = Author::weight_state;
  }
  if constexpr (requires { Author::run_state; }) {
    traits.run_state = Author::run_state;
  }
  if constexpr (requires { Author::trajectories; }) {
    static_assert(Author::trajectories.size() <= Author::run_state);
    traits.trajectories = Author::trajectories;
  }
  if constexpr (requires { Author::gradient_at; }) {
    static_assert(Author::gradient_at < Author::weight_state);
    traits.gradient_at = Author::gradient_at;
  }
  return traits;
}

}  // namespace detail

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
    if constexpr (requires { Author::check(problem.settings); }) {
      Author::check(problem.settings);
    }
    OptimizerPlan plan = descent_plan(problem, model, traits);
    plan.scratch += scratch_size(model);
    return plan;
  }

  explicit Rule(const TrainingPack<T>& pack) : Rule(pack, Arguments<T, Author>(pack)) {}

  void start(const State<T>& state) override {
    if constexpr (!requires { &detail::WithHooks<Author>::start; }) {
      apply(state, 0, [](auto&&... given) { Author{}.start(given...); });
    }
    after_epoch(state, 0);
  }

  Outcome epoch(const State<T>& state, std::int64_t done, LaneMask active) override {
    const Outcome outcome = Descent<T>::epoch(state, done, active);
    after_epoch(state, done + 1);
    return outcome;
  }

 private:
  static constexpr RuleTraits traits = detail::rule_traits<Author>();

  static std::size_t scratch_size(const ModelPlan& model) {
    if constexpr (requires { Author::scratch(model.layers); }) {
      return Author::scratch(covering_layers(model));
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
      Step<T, traits.weight_state, traits.run_state> step{.number = number,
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

  void after_epoch(const State<T>& state, std::int64_t done) {
    if constexpr (traits.watches_loss) {
      this->find_train_loss(state);
      for_each_group<T>(this->width_, [&](const LaneGroup<T>& group) {
        Epoch<T, traits.run_state> epoch{.number = done, .loss = group.load(this->loss_.data())};
        call([](auto&&... given) { Author{}.after_epoch(given...); }, epoch, group,
             this->state_array(state, traits.weight_state));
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
#define TRELLIS_RULE(Author, name) TRELLIS_PLUGIN(::trellis::RuleOf<Author>::Type, name)
