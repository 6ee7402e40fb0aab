// Rosenblatt's perceptron (1958): a unit gives the high target value if w·x + b ≥ 0, else the low
// one. With classes, the unit with the largest sum wins (Kesler's construction).
#include <stdexcept>

#include <fmt/format.h>

#include <trellis/initialiser.hpp>
#include <trellis/interface/classical.hpp>
#include <trellis/model.hpp>

using namespace trellis;

namespace {

Layer perceptron_layer(const Problem& problem) {
  return {0, problem.schema->inputs, problem.schema->outputs, problem.settings.flag("bias")};
}

/// The low and the high output, in the targets' own units.
std::vector<double> perceptron_levels(const Problem& problem) {
  const Schema& schema = *problem.schema;
  std::vector<double> known =
      schema.task == Task::classification ? std::vector{0.0, 1.0} : schema.two_values;
  if (problem.settings.is("activation", "auto") && !known.empty()) {
    return known;
  }
  std::vector<double> levels{problem.settings.is("activation", "step") ? 0.0 : -1.0, 1.0};
  if (!known.empty() && known != levels) {
    throw problem.settings.error(
        "activation",
        fmt::format("it gives {} and 1, but the targets are {} and {}; `auto` fits any", levels[0],
                    known[0], known[1]));
  }
  return levels;
}

}  // namespace

template <class T>
class Perceptron final : public SupervisedModel<T>, public ThresholdUnits<T> {
 public:
  using V = Vec<T>;

  static constexpr auto help = "One layer of threshold units";
  static inline const Parameters parameters{
      Choice{"activation",
             {"auto", "sign", "step"},
             "A unit's two outputs: those of the data, -1 and 1, or 0 and 1"},
      Flag{"bias", true, "Whether the units have biases"},
      PluginName{"init", Kind::initialiser, "zeros", "How the weights start"}};

  static ModelPlan plan(const Problem& problem) {
    ModelPlan plan = supervised_plan(problem);
    perceptron_levels(problem);
    // No layer is declared: the matrix stays [output][input], so that a vector spans inputs.
    plan.weights = perceptron_layer(problem).end();
    if (problem.stored_weights == 0) {
      problem.chosen<InitialiserPlugin>("init").check(problem.settings.under("init"), plan.weights);
    }
    if (Scores(*problem.schema).has_accuracy) {
      plan.ranking =
          problem.sizes[Split::validation] > 0 ? "validation_accuracy" : "train_accuracy";
    }
    plan.offers.push_back({std::string(ThresholdUnits<T>::offer_name)});
    plan.offers.push_back({std::string(Gradients<T>::offer_name),
                           "a threshold has no gradient; use perceptron_rule"});
    plan.pass_cost = problem.train_rows() * (5 + plan.weights / 4.0);
    constexpr std::size_t most_inputs_in_lanes = 64;
    plan.lanes = problem.schema->inputs <= most_inputs_in_lanes ? 8 : 1;
    plan.least_fill = 0.5;
    return plan;
  }

  explicit Perceptron(const Pack<T>& pack)
      : SupervisedModel<T>(pack, block),
        layer_(perceptron_layer(pack)),
        levels_(perceptron_levels(pack)),
        low_(pack.width()),
        high_(pack.width()),
        responses_(block * layer_.outputs * pack.width()) {
    for (std::size_t lane = 0; lane < pack.width(); ++lane) {
      const Scaling& scaling = pack.lanes[lane].data->target_scaling;
      low_[lane] = static_cast<T>(scaling.apply(0, levels_[0]));
      high_[lane] = static_cast<T>(scaling.apply(0, levels_[1]));
    }
  }

  void start(const State<T>& state) override {
    const std::size_t width = this->width_;
    for (std::size_t lane = 0; lane < width; ++lane) {
      check_targets(lane);
    }
    Buffer<T> packed(layer_.end() * width);
    this->initialise({&layer_, 1}, layer_.end(), packed.data());
    for_each_stored_weight({&layer_, 1}, layer_.end(), [&](std::size_t to, std::size_t from) {
      std::copy_n(&packed[from * width], width, state.weights + to * width);
    });
  }

  TRELLIS_KERNEL void respond(const T* weights, const T* inputs, std::size_t samples,
                              T* outputs) override {
    const std::size_t width = this->width_;
    const bool has_winner = this->pack_.schema->task == Task::classification;
    for (; samples > 0; --samples) {
      for_each_group<T>(width, [&](const LaneGroup<T>& group) {
        V best = -elementary::infinity;
        V winner = 0;
        for (std::size_t unit = 0; unit < layer_.outputs; ++unit) {
          V sum = group.dot(layer_.inputs, weights + unit * layer_.inputs * width, inputs);
          if (layer_.has_bias) {
            sum += group.load(weights + (layer_.bias_offset() + unit) * width);
          }
          if (has_winner) {
            winner = select(sum > best, static_cast<T>(unit), winner);
            best = at_least(sum, best);
          } else {
            group.store(select(sum >= 0, group.load(high_.data()), group.load(low_.data())),
                        outputs + unit * width);
          }
        }
        for (std::size_t unit = 0; has_winner && unit < layer_.outputs; ++unit) {
          group.store(select(winner == static_cast<T>(unit), 1, 0), outputs + unit * width);
        }
      });
      inputs += layer_.inputs * width;
      outputs += layer_.outputs * width;
    }
  }

  /// The decisions themselves: whatever the loss, they are no logits.
  std::vector<double> predict(const T* weights, std::span<const double> inputs) override {
    const std::size_t samples = inputs.size() / layer_.inputs;
    Buffer<T> rows(inputs.size());
    Buffer<T> outputs(samples * layer_.outputs);
    std::ranges::copy(inputs, rows.begin());
    respond(weights, rows.data(), samples, outputs.data());
    return {outputs.begin(), outputs.end()};
  }

  void* offer(std::string_view name) override {
    return as_offer<Losses<T>, ThresholdUnits<T>>(this, name);
  }

 private:
  static constexpr std::size_t block = 32;

  /// Only the rows show whether several targets, or a constant one, hold the two outputs.
  void check_targets(std::size_t lane) const {
    for (const T target : (*this->pack_.lanes[lane].data)[Split::train].targets) {
      if (target != low_[lane] && target != high_[lane]) {
        throw InputError(
            fmt::format("this perceptron gives only {} and {}, but a target is {}: it needs "
                        "classes, or unscaled "
                        "targets of two values that model.activation names",
                        levels_[0], levels_[1], target));
      }
    }
  }

  T* forward(const T* weights, const T* inputs, std::size_t samples, bool) override {
    respond(weights, inputs, samples, responses_.data());
    return responses_.data();
  }

  void backward(const T*, const T*, T*, std::size_t, bool, T*) override {
    throw std::logic_error("a perceptron offers no gradient");
  }

  Layer layer_;
  std::vector<double> levels_;
  Buffer<T> low_;
  Buffer<T> high_;
  Buffer<T> responses_;
};
TRELLIS_MODEL(Perceptron, "perceptron")
