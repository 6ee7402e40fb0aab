#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <trellis/contract.hpp>
#include <trellis/figure.hpp>
#include <trellis/interface/metric.hpp>
#include <trellis/interface/pack.hpp>
#include <trellis/weights.hpp>

namespace trellis {

/// Something that a model can do for an optimizer: an interface, known by its `offer_name`.
struct Offer {
  std::string name;
  /// Empty, or why these settings rule it out.
  std::string obstacle;
};

/// Neighbouring weights whose `lr` and `weight_decay` have the same multiples; see `GroupScales`.
struct WeightGroup {
  std::size_t offset = 0;
  std::size_t count = 0;
  /// How the model finds the multiples; empty if they are 1.
  std::string scope;
  /// That of the run that was planned; the others in its pack may have another.
  double lr_scale = 1;
};

/// One of a network's layers, for people.
struct LayerSummary {
  std::size_t position = 0;
  /// How many layers it lies inside.
  std::size_t depth = 0;
  std::string call;
  /// Of what it gives for one sample.
  std::vector<std::int64_t> shape;
  std::size_t weights = 0;
  bool is_activation = false;
};

/// What a model makes of a problem.
struct ModelPlan {
  std::size_t weights = 0;
  /// The elements of `State::model`.
  std::size_t state = 0;
  /// The numbers that one lane needs for its work, for the check on memory.
  std::size_t scratch = 0;
  /// The matrices among the weights, in order.
  std::vector<Layer> layers;
  /// All the weights, by name. Left empty, it is worked out from `layers`.
  std::vector<WeightTensor> tensors;
  /// The parts of the state that are stored as outputs of these names.
  std::vector<WeightTensor> state_tensors;
  /// Whether a training step computes something else than measuring does, as with dropout.
  bool has_training_mode = false;
  /// Whether its inputs are whole numbers that name tokens, and so must not be scaled.
  bool takes_tokens = false;
  /// Whether it can learn a class at every time step. That is so for a `SupervisedModel` which
  /// reads targets only from its blocks.
  bool takes_positions = false;
  /// Empty if all the weights are trained alike; else they cover them all.
  std::vector<WeightGroup> groups;
  std::vector<LayerSummary> summary;
  std::vector<Offer> offers;
  std::vector<Metric> metrics;
  /// The metric by which settings are ranked.
  std::string ranking;
  /// Estimated nanoseconds of one run's pass over its training data, gradient included.
  double pass_cost = 0;
  /// The best width of a pack; 1 if it works on one run at a time.
  std::size_t lanes = 1;
  /// A vector of lanes that holds fewer runs than this share is slower than those runs one by one.
  double least_fill = 0;
  /// Whether its first metrics are the losses of the splits, and it takes a `Scorer`.
  bool is_supervised = false;
};

/// What a model whose plan has `groups` offers.
template <class T>
class GroupScales {
 public:
  static constexpr std::string_view offer_name = "scales of weight groups";
  virtual ~GroupScales() = default;

  /// The `lr_scale` or the `decay_scale` of a group, as `Pack::per_lane` gives a parameter.
  [[nodiscard]] virtual Buffer<T> scales(const WeightGroup& group, std::string_view name) const = 0;
};

template <class T>
class Scorer;

template <class T>
class Model {
 public:
  virtual ~Model() = default;

  /// Sets the first weights and model state of every lane.
  virtual void start(const State<T>& state) = 0;
  /// Lets the model change its own state, as pruning does, once `done` epochs are over. It is
  /// called again for that epoch if the state moves to a new pack, and must then change nothing
  /// more.
  virtual void settle(const State<T>& /*state*/, std::int64_t /*done*/) {}
  /// Writes the plan's metrics as [metric][lane]. It must leave the state as it is.
  virtual void measure(const State<T>& state, double* metrics) = 0;
  /// From now on, `measure` takes the rows that `scorer` names and shows it their outputs.
  virtual void score_with(Scorer<T>& /*scorer*/) {}
  /// A finished run's other arrays.
  virtual std::vector<Output> outputs(const State<T>& /*state*/, std::size_t /*lane*/) {
    return {};
  }

  /// [row][output] for [row][input], both scaled. The pack has one lane, and may have no data.
  virtual std::vector<double> predict(const T* /*weights*/, std::span<const double> /*inputs*/) {
    throw InputError("this model does not map inputs to outputs, so it cannot predict");
  }
  /// Pictures of a stored run, whose `outputs` are given. The pack has one lane.
  virtual std::vector<Figure> figures(const T* /*weights*/, std::span<const Output> /*outputs*/) {
    return {};
  }

  /// The interface of that name, if the plan offers it; see `as_offer`.
  virtual void* offer(std::string_view name) = 0;

  template <class Interface>
  Interface* find() {
    return static_cast<Interface*>(offer(Interface::offer_name));
  }
};

/// `self` as the one of `Interfaces` that is called `name`, or null.
template <class... Interfaces, class Self>
void* as_offer(Self* self, std::string_view name) {
  void* found = nullptr;
  ((found = name == Interfaces::offer_name ? static_cast<Interfaces*>(self) : found), ...);
  return found;
}

class ModelPlugin : public Factory<Model> {
 public:
  static constexpr Kind kind = Kind::model;

  /// Throws an InputError if the settings or the data do not suit. It allocates nothing large.
  [[nodiscard]] virtual ModelPlan plan(const Problem& problem) const = 0;
  /// Whether its key `start` names results to continue from.
  [[nodiscard]] virtual bool takes_start() const { return false; }
};

template <class Author>
concept ModelClass = std::derived_from<Author, Model<double>> &&
                     std::constructible_from<Author, const Pack<double>&> &&
                     requires(const Problem& problem) { ModelPlan{Author::plan(problem)}; };

template <class Author>
struct ModelContract : PluginContract<Author, ModelClass<Author>> {
  static_assert(
      ModelClass<Author>,
      "a model needs a public constructor from `const Pack<T>&`, a `static ModelPlan "
      "plan(const Problem&)`, and an `override` of each pure virtual function of its base");
};

template <template <class> class Author>
class ModelFactory final : public PluginFactory<ModelPlugin, Model, Author> {
 public:
  ModelFactory() {
    if constexpr (requires { Author<double>::shared_parameters(); }) {
      this->template declare<Author<double>>(Author<double>::shared_parameters());
    } else {
      this->template declare<Author<double>>();
    }
  }

  [[nodiscard]] ModelPlan plan(const Problem& problem) const override {
    ModelPlan plan = Author<double>::plan(problem);
    if (plan.tensors.empty()) {
      plan.tensors = tensors_of(plan.layers, plan.weights);
    }
    return plan;
  }
};

}  // namespace trellis

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names of types
#define TRELLIS_MODEL(Author, name) \
  TRELLIS_PLUGIN(                   \
      ::trellis::ModelContract<Author<double>>::Export<::trellis::ModelFactory<Author>>, name)
// NOLINTEND(bugprone-macro-parentheses)
