// Rosenblatt's perceptron (1958): a unit gives the high target value if w·x + b ≥ 0, else the low
// one. With classes, the unit with the largest sum wins (Kesler's construction).
#include <stdexcept>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <trellis/model.hpp>

#include "../shared/threshold_units.hpp"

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
  const std::vector<double>& seen = known.empty() ? schema.target_values : known;
  if (seen.size() > 2) {
    throw InputError("model.type",
                     fmt::format("a perceptron needs classes or targets of two values, but these "
                                 "include {}",
                                 fmt::join(seen, ", ")));
  }
  if (!std::ranges::includes(levels, seen)) {
    throw problem.settings.error(
        "activation", fmt::format("the units give {} and 1, but the targets are {}; {}", levels[0],
                                  fmt::join(seen, " and "),
                                  known.empty() ? "`sign` is for -1 and 1, and `step` for 0 and 1"
                                                : "`auto` fits any two"));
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
             "A unit's two output values: those of the target (`auto`), -1 and 1 (`sign`), or 0 "
             "and 1 (`step`)"},
      Flag{"bias", true, "Whether the units have biases"},
      PluginName{"init", Kind::initialiser, "zeros", "The weight initialiser"}};

  static ModelPlan plan(const Problem& problem) {
    ModelPlan plan = supervised_plan(problem);
    perceptron_levels(problem);
    // No layer is declared: the matrix stays [output][input], so that a vector spans inputs.
    plan.weights = perceptron_layer(problem).end();
    check_initialiser(problem, plan.weights);
    if (Scores(*problem.schema).has_accuracy) {
      plan.ranking =
          problem.sizes[Split::validation] > 0 ? "validation_accuracy" : "train_accuracy";
    }
    plan.offers.push_back({std::string(ThresholdUnits<T>::offer_name)});
    plan.offers.push_back({std::string(Gradients<T>::offer_name),
                           "a threshold has no gradient; use perceptron_rule"});
    plan.pass_cost = problem.train_rows() * (5 + plan.weights / 4.0);
    // Longer rows cost more to interleave than lanes save, and larger tables leave the cache.
    const std::size_t row_bytes = problem.schema->inputs * problem.real_bytes;
    plan.lanes = row_bytes <= 256 && problem.train_rows() * row_bytes <= 1 << 20 ? 8 : 1;
    plan.least_fill = 0.5;
    return plan;
  }

  explicit Perceptron(const Pack<T>& pack)
      : SupervisedModel<T>(pack, block),
        layer_(perceptron_layer(pack)),
        has_winner_(pack.schema->task == Task::classification),
        low_(layer_.outputs * pack.width()),
        high_(low_.size()),
        responses_(block * low_.size()) {
    const std::vector<double> levels = perceptron_levels(pack);
    for (std::size_t at = 0; at < low_.size(); ++at) {
      const Scaling& scaling = pack.lanes[at % pack.width()].data->target_scaling;
      low_[at] = static_cast<T>(scaling.apply(at / pack.width(), levels[0]));
      high_[at] = static_cast<T>(scaling.apply(at / pack.width(), levels[1]));
    }
  }

  void start(const State<T>& state) override {
    const std::size_t width = this->width_;
    Buffer<T> packed(layer_.end() * width);
    this->initialise({&layer_, 1}, layer_.end(), packed.data());
    for_each_stored_weight({&layer_, 1}, layer_.end(), [&](std::size_t to, std::size_t from) {
      std::copy_n(&packed[from * width], width, state.weights + to * width);
    });
  }

  void respond(const T* weights, const T* inputs, std::size_t samples, T* outputs) override {
    this->width_ == 1 ? respond<true>(weights, inputs, samples, outputs)
                      : respond<false>(weights, inputs, samples, outputs);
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

  /// The rule asks for one sample at a time, so it pays that a lone run's width is a constant.
  template <bool IsLone>
  [[gnu::noinline]] TRELLIS_KERNEL void respond(const T* weights, const T* inputs,
                                                std::size_t samples, T* outputs) const {
    const std::size_t width = IsLone ? 1 : this->width_;
    for (; samples > 0; --samples) {
      for_each_group<T>(width, [&](const LaneGroup<T>& group) {
        V best = -elementary::infinity;
        V winner = 0;
        for (std::size_t unit = 0; unit < layer_.outputs; ++unit) {
          const std::size_t at = unit * width;
          V sum = group.dot(layer_.inputs, weights + at * layer_.inputs, inputs);
          if (layer_.has_bias) {
            sum += group.load(weights + layer_.bias_offset() * width + at);
          }
          if (has_winner_) {
            winner = select(sum > best, static_cast<T>(unit), winner);
            best = at_least(sum, best);
          } else {
            group.store(select(sum >= 0, group.load(&high_[at]), group.load(&low_[at])),
                        outputs + at);
          }
        }
        for (std::size_t unit = 0; has_winner_ && unit < layer_.outputs; ++unit) {
          group.store(select(winner == static_cast<T>(unit), 1, 0), outputs + unit * width);
        }
      });
      inputs += layer_.inputs * width;
      outputs += layer_.outputs * width;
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
  bool has_winner_;
  /// The two outputs as scaled targets, [unit][lane].
  Buffer<T> low_;
  Buffer<T> high_;
  Buffer<T> responses_;
};
TRELLIS_MODEL(Perceptron, "perceptron")
