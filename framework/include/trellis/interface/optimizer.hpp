#pragma once

#include <stdexcept>
#include <string>
#include <vector>

#include <trellis/interface/model.hpp>

namespace trellis {

/// What an optimizer makes of a problem and a model.
struct OptimizerPlan {
  /// The most epochs that a run takes, or steps where it has `train.steps`.
  std::int64_t epochs = 0;
  /// The elements of `State::optimizer` and of `State::scalars`.
  std::size_t state = 0;
  std::size_t scalars = 0;
  /// The numbers that one lane needs for its work, for the check on memory.
  std::size_t scratch = 0;
  std::vector<Metric> metrics;
  /// Estimated nanoseconds of one run's epoch.
  double epoch_cost = 0;
  /// The widest pack that suits it; 1 if it works on one run at a time.
  std::size_t lanes = most_lanes;
  /// Whether runs often end before their last epoch, so that repacking the rest pays.
  bool ends_early = false;
  /// Above 1 only for gradient rules, whose epochs the engine may take in pieces.
  std::int64_t steps_per_epoch = 1;
  /// Whether a gradient rule takes the steps. Only those know of parameter groups and of dropout.
  bool is_of_rule = false;
};

/// The lanes that an epoch has ended.
struct Outcome {
  LaneMask converged = 0;
  /// They can get no further, but have not converged.
  LaneMask stopped = 0;
  /// Their loss or state is no longer finite.
  LaneMask diverged = 0;
  /// Why lanes converged or stopped; string literals.
  const char* why_converged = "";
  const char* why_stopped = "";
};

template <class T>
class Optimizer {
 public:
  virtual ~Optimizer() = default;

  /// Once a run, after the model's `start`, and before epoch 0 is measured.
  virtual void start(const State<T>& /*state*/) {}
  /// Takes every lane from `done` epochs to one more. Lanes outside `active` have ended: whatever
  /// they hold, they must neither slow nor change the others.
  virtual Outcome epoch(const State<T>& state, std::int64_t done, LaneMask active) = 0;
  /// A gradient rule's `count` steps from the `first` of that epoch; one at a time where the run
  /// counts steps. Returns the lanes that diverged.
  virtual LaneMask steps(const State<T>& /*state*/, std::int64_t /*done*/, std::int64_t /*first*/,
                         std::int64_t /*count*/) {
    throw std::logic_error("this optimizer takes whole epochs");
  }
  /// Writes the plan's metrics as [metric][lane].
  virtual void measure(const State<T>& /*state*/, std::int64_t /*done*/, double* /*metrics*/) {}
  /// The training loss as [lane], if it has it or needs it anyway for the next epoch; else null.
  virtual const T* train_loss(const State<T>& /*state*/) { return nullptr; }
  /// Right after a gradient rule's step: the loss of its batch before the update, as [lane].
  [[nodiscard]] virtual const T* batch_loss() const { return nullptr; }
};

/// A pack, with the model that is to be trained in it.
template <class T>
struct TrainingPack : Pack<T> {
  Model<T>* model = nullptr;
  const ModelPlan* plan = nullptr;

  /// An offer that the optimizer's `plan` has checked with `require`.
  template <template <class> class Interface>
  [[nodiscard]] Interface<T>& get() const {
    return *model->template find<Interface<T>>();
  }
};

bool offers(const ModelPlan& model, std::string_view name);
/// Throws an InputError that says why the model does not fit, unless it offers `name`.
void require(const Problem& problem, const ModelPlan& model, std::string_view name);

template <template <class> class Interface>
void require(const Problem& problem, const ModelPlan& model) {
  require(problem, model, Interface<double>::offer_name);
}

/// Throws an InputError if the model can be trained only by a gradient rule.
void check_suits_solver(const Problem& problem, const ModelPlan& model);

/// `train.epochs`; required unless the method ends by itself and so has a default.
Parameter epochs_parameter(std::optional<double> fallback = no_default);
/// That, or `train.steps` in its place; `Problem::length_key` says which a run has.
Parameters length_parameters(std::optional<double> fallback = no_default);

/// Passes over the training data, for comparing a solver's epoch with a rule's.
inline const Metric evaluations_metric{.name = "evaluations", .role = Metric::Role::cost};

class OptimizerPlugin : public Plugin {
 public:
  static constexpr Kind kind = Kind::optimizer;

  /// Throws an InputError if the settings or the model do not suit. It allocates nothing large.
  [[nodiscard]] virtual OptimizerPlan plan(const Problem& problem,
                                           const ModelPlan& model) const = 0;
  [[nodiscard]] virtual std::unique_ptr<Optimizer<float>> create(
      const TrainingPack<float>& pack) const = 0;
  [[nodiscard]] virtual std::unique_ptr<Optimizer<double>> create(
      const TrainingPack<double>& pack) const = 0;
};

template <class Author>
concept SolverClass = std::derived_from<Author, Optimizer<double>> &&
                      std::constructible_from<Author, const TrainingPack<double>&> &&
                      requires(const Problem& problem, const ModelPlan& model) {
                        OptimizerPlan{Author::plan(problem, model)};
                      };

template <class Author>
struct SolverContract : PluginContract<Author, SolverClass<Author>> {
  static_assert(
      SolverClass<Author>,
      "a solver needs a public constructor from `const TrainingPack<T>&`, a `static OptimizerPlan "
      "plan(const Problem&, const ModelPlan&)`, and an `override` of `epoch`");
};

template <template <class> class Author>
class OptimizerFactory : public OptimizerPlugin {
 public:
  [[nodiscard]] OptimizerPlan plan(const Problem& problem, const ModelPlan& model) const override {
    return Author<double>::plan(problem, model);
  }
  [[nodiscard]] std::unique_ptr<Optimizer<float>> create(
      const TrainingPack<float>& pack) const override {
    return std::make_unique<Author<float>>(pack);
  }
  [[nodiscard]] std::unique_ptr<Optimizer<double>> create(
      const TrainingPack<double>& pack) const override {
    return std::make_unique<Author<double>>(pack);
  }
};

template <template <class> class Author>
struct SolverFactory final : OptimizerFactory<Author> {
  SolverFactory() { this->template declare<Author<double>>(); }

  /// A solver that wraps a rule may pass on the rule's plan, but it takes whole epochs.
  [[nodiscard]] OptimizerPlan plan(const Problem& problem, const ModelPlan& model) const override {
    OptimizerPlan plan = Author<double>::plan(problem, model);
    if (!plan.is_of_rule) {
      check_suits_solver(problem, model);
    }
    if (std::exchange(plan.steps_per_epoch, 1) > 1 && problem.settings.has("train.steps")) {
      throw InputError("train.steps", "this optimizer takes whole epochs; set train.epochs");
    }
    return plan;
  }
};

}  // namespace trellis

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names of types
/// Exports an optimizer that drives each epoch itself.
#define TRELLIS_SOLVER(Author, name) \
  TRELLIS_PLUGIN(                    \
      ::trellis::SolverContract<Author<double>>::Export<::trellis::SolverFactory<Author>>, name)
// NOLINTEND(bugprone-macro-parentheses)
