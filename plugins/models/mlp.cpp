// The multilayer perceptron: h ← f(W h + b), layer by layer, trained by back-propagation.
#include <fmt/format.h>

#include <trellis/dense.hpp>
#include <trellis/initialiser.hpp>
#include <trellis/interface/activation.hpp>
#include <trellis/model.hpp>
#include <trellis/simd/funnel.hpp>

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
        plan.weights;
    if (problem.stored_weights > 0) {
      return plan;
    }
    problem.chosen<InitialiserPlugin>("init").check(problem.settings.under("init"), plan.weights);

    std::string flat;
    for (const std::string_view key : {"activation", "output_activation"}) {
      const auto& activation = problem.chosen<ActivationPlugin>(key);
      activation.check(problem.settings.under(key));
      if (!activation.has_gradient && (plan.layers.size() > 1 || key != "activation")) {
        flat = fmt::format("the activation {} has no gradient", problem.settings.text(key));
      }
    }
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
                              inputs + sample * dense.layer().inputs * width,
                              deltas + sample * dense.layer().outputs * width, 1, false,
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
    const Batch rows{.count = this->pack_.train_rows()};
    this->for_each_block(
        Split::train, rows, [&](const Block<T>& block, std::size_t, std::size_t count) {
          forward(weights, block.inputs, count, false);
          const T* features = inputs_of(stages_.size() - 1, block.inputs);
          for (std::size_t sample = 0; sample < count; ++sample, features += last.inputs) {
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
    for (const Layer& layer : layers_) {
      const char* key = &layer == &layers_.back() ? "output_activation" : "activation";
      const auto& plugin = pack.template chosen<ActivationPlugin>(key);
      const std::size_t size = this->block_ * layer.outputs * pack.width();
      stages_.push_back({Dense<T>(layer, pack),
                         plugin.is_identity ? nullptr : plugin.create(pack.under(key)),
                         Buffer<T>(size), Buffer<T>(size)});
    }
    if (pack.width() > 1 && this->outputs_ == 1 && stages_.size() > 1 && stages_[0].activation) {
      zeros_ = Buffer<T>(layers_.back().inputs * pack.width());
    }
  }

  const T* inputs_of(std::size_t stage, const T* first_inputs) const {
    return stage == 0 ? first_inputs : stages_[stage - 1].values.data();
  }

  /// Whether the last two layers are taken together.
  [[nodiscard]] bool has_funnel() const { return !zeros_.empty(); }

  Funnel<T> funnel(const T* weights, const T* inputs, std::size_t samples, bool for_backward) {
    const std::size_t index = stages_.size() - 2;
    const Layer& hidden = layers_[index];
    const auto bias_of = [&](const Layer& layer) {
      return layer.has_bias ? weights + layer.bias_offset() * this->width_ : zeros_.data();
    };
    return {.samples = samples,
            .input_count = hidden.inputs,
            .units = hidden.outputs,
            .inputs = inputs_of(index, inputs),
            .matrix = weights + hidden.offset * this->width_,
            .bias = bias_of(hidden),
            .output_weights = weights + layers_.back().offset * this->width_,
            .output_bias = bias_of(layers_.back()),
            .values = for_backward ? stages_[index].values.data() : nullptr,
            .slopes = for_backward ? stages_[index].slopes.data() : nullptr};
  }

  T* forward(const T* weights, const T* inputs, std::size_t samples, bool for_backward) override {
    return pass(weights, inputs, samples, for_backward, has_funnel());
  }

  T* pass(const T* weights, const T* inputs, std::size_t samples, bool for_backward,
          bool may_fuse) {
    T* outputs = stages_.back().values.data();
    for (std::size_t index = 0; index < stages_.size(); ++index) {
      // The activation holds the funnel's loop, since its formula is the heart of it.
      if (index + 2 == stages_.size() && may_fuse && samples >= Funnel<T>::tile &&
          layers_[index].inputs <= most_fused_inputs &&
          stages_[index].activation->pass_through(funnel(weights, inputs, samples, for_backward),
                                                  outputs)) {
        ++index;
      } else {
        stages_[index].dense.forward(weights, inputs_of(index, inputs), samples,
                                     stages_[index].values.data());
      }
      if (Stage& stage = stages_[index]; stage.activation) {
        stage.activation->apply(stage.values.data(), for_backward ? stage.slopes.data() : nullptr,
                                samples * layers_[index].outputs);
      }
    }
    return outputs;
  }

  void backward(const T* weights, const T* inputs, T* deltas, std::size_t samples, bool adds,
                T* gradient) override {
    undo_output_activation(deltas, samples);
    std::size_t top = stages_.size() - 1;
    if (has_funnel()) {
      const Layer& hidden = layers_[--top];
      const bool is_whole = top == 0 && hidden.inputs <= most_funnel_inputs;
      const auto part = [&](std::size_t offset) { return gradient + offset * this->width_; };
      const auto bias_of = [&](const Layer& layer) {
        return layer.has_bias ? part(layer.bias_offset()) : nullptr;
      };
      const FunnelGradient<T> parts{is_whole ? part(hidden.offset) : nullptr, bias_of(hidden),
                                    part(layers_.back().offset), bias_of(layers_.back()), adds};
      const Funnel<T> layers = funnel(weights, inputs, samples, true);
      Activation<T>& activation = *stages_[top].activation;
      activation.passes_back() ? activation.pass_back(layers, deltas, parts)
                               : funnel_backward(layers, deltas, parts, this->width_);
      if (is_whole) {
        return;
      }
      deltas = stages_[top].slopes.data();
    }
    const bool has_top_bias = top + 1 < stages_.size();
    propagate(weights, inputs, top, deltas, samples, false,
              [&](std::size_t index, const T* below, const T* above) {
                stages_[index].dense.matrix_gradient(below, above, samples, adds, gradient);
                if (index != top || !has_top_bias) {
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

  /// With more inputs, the tiles of a plain product gain more than the funnel does.
  static constexpr std::size_t most_fused_inputs = 8;

  std::vector<Layer> layers_;
  std::vector<Stage> stages_;
  /// The bias of a layer without one; empty if the network has no funnel.
  Buffer<T> zeros_;
  Buffer<T> seeds_;
};
TRELLIS_MODEL(Mlp, "mlp")
