// The multilayer perceptron: h ← f(W h + b), layer by layer, trained by back-propagation.
#include <fmt/format.h>

#include <trellis/dense.hpp>
#include <trellis/interface/activation.hpp>
#include <trellis/model.hpp>

#include "logits.hpp"
#include "mlp_funnel.hpp"
#include "mlp_shape.hpp"

using namespace trellis;

template <class T>
class Mlp final : public SupervisedModel<T>, public Jacobians<T>, public LinearOutput<T> {
 public:
  using V = Vec<T>;

  static constexpr auto help = "A multilayer perceptron of any depth";
  static inline const Parameters parameters{
      Text{"hidden", "16", "Units of each hidden layer: `16`, `32x32` or `none`",
           Parameter::Type::layers},
      PluginName{"activation", Kind::activation, "tanh", "Of the hidden units"},
      PluginName{"output_activation", Kind::activation, "identity", "Of the outputs"},
      Flag{"bias", true, "Whether the hidden units have biases; with no hidden layer, the outputs"},
      Flag{"output_bias", true, "Whether the outputs have biases"},
      PluginName{"init", Kind::initialiser, "fan_in", "How the weights start"}};

  static ModelPlan plan(const Problem& problem) {
    ModelPlan plan = supervised_plan(problem);
    plan.layers = mlp::layers_of(problem);
    plan.weights = plan.layers.back().end();
    plan.scratch =
        mlp::block_samples(plan.layers, 1, problem.real_bytes) * mlp::sample_numbers(plan.layers) +
        3 * plan.weights;
    if (problem.stored_weights > 0) {
      return plan;
    }
    check_initialiser(problem, plan.weights);

    std::string flat;
    for (const std::string_view key : {"activation", "output_activation"}) {
      const auto& activation = problem.chosen<ActivationPlugin>(key);
      activation.check(problem.settings.under(key));
      if (!activation.has_gradient && (plan.layers.size() > 1 || key != "activation")) {
        flat = fmt::format("the activation {} has no gradient", problem.settings.text(key));
      }
    }
    logits::check_not_squashed(problem, "output_activation");
    const std::string not_squares = obstacle_to_least_squares(problem);
    const bool is_linear = problem.chosen<ActivationPlugin>("output_activation").is_identity;
    plan.offers.push_back({std::string(Gradients<T>::offer_name), flat});
    plan.offers.push_back(
        {std::string(Jacobians<T>::offer_name), flat.empty() ? not_squares : flat});
    plan.offers.push_back({std::string(LinearOutput<T>::offer_name),
                           is_linear ? not_squares : "its outputs pass through an activation"});
    mlp::choose_lanes(problem, plan);
    return plan;
  }

  explicit Mlp(const Pack<T>& pack) : Mlp(pack, mlp::layers_of(pack)) {}

  void start(const State<T>& state) override {
    this->initialise(layers_, layers_.back().end(), state.weights);
  }

  void* offer(std::string_view name) override {
    return as_offer<Losses<T>, Gradients<T>, Jacobians<T>, LinearOutput<T>>(this, name);
  }

  /// Back-propagates each output in turn, with a gradient of its own for every sample.
  void jacobian(const T* weights, Batch rows, T* residuals, T* jacobian) override {
    const std::size_t width = this->width_;
    const std::size_t outputs = this->outputs_;
    const std::size_t row_size = padded(layers_.back().end()) * width;
    this->for_each_block(
        Split::train, rows, [&](const Block<T>& block, std::size_t first, std::size_t count) {
          const T* values = pass(weights, block.inputs, count, true, false);
          std::transform(values, values + count * outputs * width, block.targets,
                         residuals + first * outputs * width, std::minus<>());
          T* seeds = seeds_.reserve(this->block_ * outputs * width);
          for (std::size_t output = 0; output < outputs; ++output) {
            for (std::size_t unit = 0; unit < count * outputs; ++unit) {
              std::fill_n(seeds + unit * width, width, unit % outputs == output ? 1 : 0);
            }
            undo_output_activation(seeds, count);
            propagate(weights, block.inputs, stages_.size() - 1, seeds, count, true,
                      [&](std::size_t index, const T* inputs, const T* deltas) {
                        const Dense<T>& dense = stages_[index].dense;
                        for (std::size_t sample = 0; sample < count; ++sample) {
                          dense.gradient(
                              inputs + sample * dense.pitch().inputs * width,
                              deltas + sample * dense.pitch().outputs * width, 1, false,
                              jacobian + ((first + sample) * outputs + output) * row_size);
                        }
                      });
          }
        });
  }

  LinearSystem linear_system(const T* weights) override {
    const Layer& last = layers_.back();
    const std::size_t bias = last.has_bias ? 1 : 0;
    LinearSystem system{.offset = last.offset, .columns = last.inputs + bias, .free_columns = bias};
    const std::size_t pitch = stages_.back().dense.pitch().inputs;
    const Batch rows{.count = this->pack_.train_rows()};
    this->for_each_block(
        Split::train, rows, [&](const Block<T>& block, std::size_t, std::size_t count) {
          pass(weights, block.inputs, count, false, false);
          const T* features = inputs_of(stages_.size() - 1, block.inputs);
          for (std::size_t sample = 0; sample < count; ++sample, features += pitch) {
            system.design.insert(system.design.end(), features, features + last.inputs);
            system.design.insert(system.design.end(), bias, 1.0);
          }
        });
    return system;
  }

 private:
  struct Stage {
    Dense<T> dense;
    /// Null for the identity.
    std::unique_ptr<Activation<T>> activation;
    Buffer<T> values;
    Buffer<T> slopes;
    Buffer<T> deltas;
  };

  Mlp(const Pack<T>& pack, std::vector<Layer> layers)
      : SupervisedModel<T>(pack, mlp::block_samples(layers, pack.width(), sizeof(T))),
        layers_(std::move(layers)) {
    const std::size_t most_rows = std::ranges::max(pack.sizes.rows);
    this->block_ = std::min(this->block_, most_rows > 0 ? most_rows : this->block_);
    this->measure_with_gradient(layers_.back().end());
    Pitch pitch{.outputs = layers_[0].inputs};
    for (const Layer& layer : layers_) {
      const bool is_hidden = &layer != &layers_.back();
      // Rows of whole vectors spare a lone run its partial stores.
      const std::size_t step = is_hidden && pack.width() == 1 ? V::size : 1;
      pitch = {pitch.outputs, round_up(layer.outputs, step)};
      const char* key = is_hidden ? "activation" : "output_activation";
      const auto& plugin = pack.template chosen<ActivationPlugin>(key);
      const std::size_t size = this->block_ * pitch.outputs * pack.width();
      stages_.push_back({Dense<T>(layer, pack, pitch),
                         plugin.is_identity ? nullptr : plugin.create(pack.under(key)),
                         Buffer<T>(size), Buffer<T>(size)});
    }
    if (this->outputs_ == 1 && stages_.size() > 1 && stages_[0].activation) {
      Stage& hidden = stages_[stages_.size() - 2];
      funnel_.emplace(hidden.dense, layers_.back(), *hidden.activation, hidden.values.data(),
                      hidden.slopes.data(), pack.width());
    }
  }

  const T* inputs_of(std::size_t stage, const T* first_inputs) const {
    return stage == 0 ? first_inputs : stages_[stage - 1].values.data();
  }

  T* forward(const T* weights, const T* inputs, std::size_t samples, bool for_backward) override {
    return pass(weights, inputs, samples, for_backward, funnel_.has_value());
  }

  T* pass(const T* weights, const T* inputs, std::size_t samples, bool for_backward,
          bool may_fuse) {
    Stage* const last = &stages_.back();
    for (Stage* stage = stages_.data(); stage <= last; ++stage) {
      if (may_fuse && stage + 1 == last &&
          funnel_->forward(weights, inputs, samples, for_backward, last->values.data())) {
        ++stage;
      } else {
        stage->dense.forward(weights, inputs, samples, stage->values.data());
      }
      if (stage->activation) {
        stage->activation->apply(stage->values.data(),
                                 for_backward ? stage->slopes.data() : nullptr,
                                 samples * stage->dense.pitch().outputs);
      }
      inputs = stage->values.data();
    }
    return last->values.data();
  }

  void backward(const T* weights, const T* inputs, T* deltas, std::size_t samples, bool adds,
                T* gradient) override {
    undo_output_activation(deltas, samples);
    if (funnel_) {
      funnel_->backward(deltas, adds, gradient);
    }
    if (!funnel_ || !funnel_->is_whole()) {
      backward_by_layers(weights, inputs, deltas, samples, adds, gradient);
    }
  }

  [[gnu::noinline]] void backward_by_layers(const T* weights, const T* inputs, T* deltas,
                                            std::size_t samples, bool adds, T* gradient) {
    const std::size_t top = stages_.size() - (funnel_ ? 2 : 1);
    propagate(weights, inputs, top, funnel_ ? stages_[top].slopes.data() : deltas, samples, false,
              [&](std::size_t index, const T* below, const T* above) {
                stages_[index].dense.matrix_gradient(below, above, samples, adds, gradient);
                if (index != top || !funnel_) {
                  stages_[index].dense.bias_gradient(above, samples, adds, gradient);
                }
              });
  }

  TRELLIS_KERNEL void undo_output_activation(T* deltas, std::size_t samples) const {
    if (const Stage& last = stages_.back(); last.activation) {
      LaneGroup<T>(1, 0).for_each(
          samples * this->outputs_ * this->width_, [](V& delta, const V& slope) { delta *= slope; },
          deltas, last.slopes.data());
    }
  }

  /// Calls `visit(layer, its inputs, its outputs' deltas)` from layer `top` down. Deltas take the
  /// place of the slopes, which spares the cache, unless it `keeps_slopes`.
  template <class Visit>
  void propagate(const T* weights, const T* inputs, std::size_t top, T* deltas, std::size_t samples,
                 bool keeps_slopes, Visit visit) {
    for (std::size_t index = top;; --index) {
      visit(index, inputs_of(index, inputs), deltas);
      if (index == 0) {
        return;
      }
      Stage& below = stages_[index - 1];
      T* next = keeps_slopes ? below.deltas.reserve(below.slopes.size()) : below.slopes.data();
      stages_[index].dense.backward(
          weights, deltas, below.activation ? below.slopes.data() : nullptr, samples, next);
      deltas = next;
    }
  }

  std::vector<Layer> layers_;
  std::vector<Stage> stages_;
  std::optional<mlp::FunnelPass<T>> funnel_;
  Buffer<T> seeds_;
};
TRELLIS_MODEL(Mlp, "mlp")
