#pragma once

#include <trellis/arguments.hpp>
#include <trellis/descent.hpp>
#include <trellis/step.hpp>

namespace trellis {

/// The numbers that a rule keeps for each weight, and for each run: none unless it says so.
template <class Author>
inline constexpr std::size_t weight_state_of = 0;
template <class Author>
  requires requires { Author::weight_state; }
inline constexpr std::size_t weight_state_of<Author> = Author::weight_state;

template <class Author>
inline constexpr std::size_t run_state_of = 0;
template <class Author>
  requires requires { Author::run_state; }
inline constexpr std::size_t run_state_of<Author> = Author::run_state;

/// Trains with `Author`'s `operator()(step, parameters...)`; see `Step`.
///
/// Its parameter `lr` follows the schedule. If it declares `weight_decay`, it applies that itself.
/// It may have a static `check(settings)` that throws an InputError.
template <class Author, class T>
class Rule final : public Descent<T> {
 public:
  static OptimizerPlan plan(const Problem& problem, const ModelPlan& model) {
    if constexpr (requires { Author::check(problem.settings); }) {
      Author::check(problem.settings);
    }
    return descent_plan(problem, model, weight_state, run_state);
  }

  explicit Rule(const Trainee<T>& trainee) : Rule(trainee, Arguments<T, Author>(trainee)) {}

 private:
  static constexpr std::size_t weight_state = weight_state_of<Author>;
  static constexpr std::size_t run_state = run_state_of<Author>;

  Rule(const Trainee<T>& trainee, Arguments<T, Author> arguments)
      : Descent<T>(trainee, arguments.find("weight_decay") == nullptr),
        arguments_(std::move(arguments)) {
    if (Buffer<T>* rates = arguments_.find("lr")) {
      this->schedule(*rates);
    }
  }

  TRELLIS_KERNEL LaneMask step(const State<T>& state, std::int64_t number) override {
    const ModelPlan& model = *this->trainee_.plan;
    const std::size_t width = this->width_;
    T* const per_run = state.optimizer + weight_state * padded(model.weights) * width;
    LaneMask diverged = 0;
    for_each_group<T>(width, [&](const LaneGroup<T>& group) {
      Step<T, weight_state, run_state> step{.number = number,
                                            .loss = group.load(this->loss_.data()),
                                            .layers = model.layers,
                                            .group = group,
                                            .weight_count = model.weights,
                                            .weights = state.weights,
                                            .gradient = this->gradient_.data(),
                                            .weight_state = state.optimizer,
                                            .host = this->trainee_.host};
      TRELLIS_UNROLL
      for (std::size_t index = 0; index != run_state; ++index) {
        step.state[index] = group.load(per_run + index * width);
      }
      arguments_.template call<Vec<T>>(Author{}, group.first_lane(), step);
      TRELLIS_UNROLL
      for (std::size_t index = 0; index != run_state; ++index) {
        group.store(step.state[index], per_run + index * width);
      }
      diverged |= group.lanes_where(is_nan(step.faults | group.fault(step.loss)));
    });
    return diverged;
  }

  Arguments<T, Author> arguments_;
};

template <class Author>
struct RuleOf {
  template <class T>
  using Made = Rule<Author, T>;

  struct Type final : OptimizerMaking<Made> {
    Type() { this->template declare<Author>(descent_parameters()); }
  };
};

}  // namespace trellis

/// Exports an optimizer that is a state and one update.
#define TRELLIS_RULE(Author, name) TRELLIS_PLUGIN(::trellis::RuleOf<Author>::Type, name)
