#include <map>
#include <optional>

#include <fmt/format.h>

#include <trellis/interface/descent.hpp>
#include <trellis/interface/monitor.hpp>
#include <trellis/network.hpp>
#include <trellis/objective.hpp>
#include <trellis/row_jacobians.hpp>
#include <trellis/simd/transpose.hpp>

#include "graph/first_weights.hpp"
#include "kernels/executor.hpp"
#include "kernels/network_cost.hpp"
#include "sdk/precision.hpp"

namespace trellis {
namespace {

/// The last operation, if it is a plain layer with the last matrix, which no other layer uses.
const Operation* linear_output(const Network& network) {
  const Graph& graph = network.graph;
  const Operation& last = graph.operations.back();
  const std::vector<Layer> matrices = network.matrices();
  if (last.kind != Operation::Kind::product || last.shape.size() != 2 ||
      last.results[0].array != graph.output || matrices.empty()) {
    return nullptr;
  }
  const Layer& layer = matrices.back();
  const Array& matrix = graph.arrays[last.inputs[1].array];
  const auto uses_matrix = [&](const Operation& other) {
    return std::ranges::count(other.inputs, last.inputs[1].array, &View::array) > 0;
  };
  const bool is_plain = matrix.place == Array::Place::weights &&
                        matrix.offset == std::int64_t(layer.offset) &&
                        layer.has_bias == (last.inputs.size() == 3) &&
                        std::ranges::count_if(graph.operations, uses_matrix) == 1 &&
                        graph.arrays[last.inputs[0].array].scope == Array::Scope::sample;
  return is_plain ? &last : nullptr;
}

/// The lanes with the arguments of all calls among their settings.
template <class T>
std::vector<Lane<T>> lanes_with_arguments(const Plugin& plugin, const Pack<T>& pack) {
  std::vector<Lane<T>> lanes(pack.lanes.begin(), pack.lanes.end());
  for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
    const bool repeats =
        lane > 0 && &pack.lanes[lane].settings.values() == &pack.lanes[lane - 1].settings.values();
    lanes[lane].settings = repeats ? lanes[lane - 1].settings
                                   : with_arguments(plugin, pack.settings_of(lane), *pack.catalog);
  }
  return lanes;
}

/// One run's weights, from stored order into that of a pack of one lane. It uses `room`.
template <class T>
void pack_weights(std::span<const Layer> matrices, const Buffer<double>& stored, Buffer<T>& room,
                  T* packed) {
  const auto convert = [](const double* from, std::size_t count, T* to) {
    if constexpr (std::is_same_v<T, float>) {
      narrow_to_floats({from, count}, to);
    } else {
      std::copy_n(from, count, to);
    }
  };
  std::size_t next = 0;
  for (const Layer& layer : matrices) {
    if (layer.inputs == 1 || layer.outputs == 1) {
      continue;
    }
    convert(&stored[next], layer.offset - next, packed + next);
    // A few rows at a time, which stay in the cache.
    constexpr std::size_t height = 32;
    T* const rows = room.reserve(std::min(height, layer.outputs) * layer.inputs);
    for (std::size_t top = 0; top < layer.outputs; top += height) {
      const std::size_t count = std::min(height, layer.outputs - top);
      convert(&stored[layer.offset + top * layer.inputs], count * layer.inputs, rows);
      transpose(
          count, layer.inputs, [&](std::size_t row) { return rows + row * layer.inputs; },
          packed + layer.offset + top, layer.outputs);
    }
    next = layer.bias_offset();
  }
  convert(&stored[next], stored.size() - next, packed + next);
}

/// A pack's networks: as they are measured and, if that differs, as they are trained.
struct Modes {
  Modes(const NetworkPlugin& plugin, const Problem& problem)
      : measured(std::make_unique<Network>(plugin, plugin, problem, false)) {
    if (measured->has_training_mode && problem.stored_weights == 0) {
      trained = std::make_unique<Network>(*measured, plugin, true);
    }
  }

  [[nodiscard]] const Network& costliest() const { return trained ? *trained : *measured; }

  std::unique_ptr<Network> measured;
  std::unique_ptr<Network> trained;
};

template <class T>
class NetworkModel final : public RowJacobians<T>,
                           public LinearOutput<T>,
                           public GroupScales<T>,
                           public LayerOutputs<T> {
 public:
  NetworkModel(const NetworkPlugin& plugin, const Pack<T>& pack, Modes modes)
      : RowJacobians<T>(pack, block_samples(modes.costliest(), pack.width()),
                        total_size(modes.measured->weights)),
        modes_(std::move(modes)),
        network_(*modes_.measured),
        lanes_(network_.calls.empty() ? std::vector<Lane<T>>()
                                      : lanes_with_arguments(plugin, pack)),
        expanded_(expanded(pack)),
        measuring_(network_.graph, expanded_, this->block_) {
    if (modes_.trained) {
      training_.emplace(modes_.trained->graph, expanded_, this->block_);
    } else {
      this->measure_with_gradient(total_size(network_.weights));
    }
    if (pack.stored_weights > 0) {
      restore_state(pack.stored_outputs);
    }
  }

  void start(const State<T>& state) override {
    state_ = state.model;
    const std::vector<Layer> matrices = network_.matrices();
    const std::size_t width = this->width_;
    const std::size_t count = total_size(network_.weights);
    // A vector of lanes at a time, as [lane][weight], since a lane alone would miss the cache.
    const std::size_t height = std::min(width, vector_width<T>);
    Buffer<T> by_lane(width == 1 ? 0 : height * count);
    Buffer<T> room;
    Settings settings;
    std::optional<FirstWeights> first;
    for (std::size_t lane = 0; lane < width; ++lane) {
      const Lane<T>& run = expanded_.lanes[lane];
      if (lane == 0 || &run.settings.values() != &settings.values()) {
        settings = expanded_.settings_of(lane);
        first.emplace(network_, settings);
      }
      pack_weights(matrices, first->draw(run.seed), room,
                   width == 1 ? state.weights : &by_lane[lane % height * count]);
      if (width > 1 && (lane + 1) % height == 0) {
        transpose(
            height, count, [&](std::size_t row) { return &by_lane[row * count]; },
            state.weights + lane + 1 - height, width);
      }
      const std::vector<double> kept = first_state(network_, settings, run.seed);
      for (std::size_t index = 0; index < kept.size(); ++index) {
        state.model[index * width + lane] = static_cast<T>(kept[index]);
      }
    }
  }

  void settle(const State<T>& state, std::int64_t /*done*/) override { state_ = state.model; }

  std::vector<Output> outputs(const State<T>& state, std::size_t lane) override {
    std::vector<Output> kept;
    for (const DeclaredTensor& tensor : network_.state) {
      Output& output = kept.emplace_back(Output{tensor.name});
      for (std::size_t index = tensor.offset; index < tensor.offset + tensor.size; ++index) {
        output.values.push_back(state.model[index * this->width_ + lane]);
      }
    }
    return kept;
  }

  void* offer(std::string_view name) override {
    return as_offer<Losses<T>, Gradients<T>, Jacobians<T>, LinearOutput<T>, GroupScales<T>,
                    LayerOutputs<T>>(this, name);
  }

  Buffer<T> scales(const WeightGroup& group, std::string_view name) const override {
    return group.scope.empty() ? expanded_.per_lane("", 1)
                               : expanded_.under(group.scope).per_lane(name, 1);
  }

  LinearSystem linear_system(const T* weights) override {
    const Layer last = network_.matrices().back();
    const View& features = linear_output(network_)->inputs[0];
    const std::size_t bias = last.has_bias ? 1 : 0;
    LinearSystem system{.offset = last.offset, .columns = last.inputs + bias, .free_columns = bias};
    this->for_each_block(
        Split::train, {.count = this->pack_.train_rows()},
        [&](const Block<T>& block, std::size_t, std::size_t count) {
          forward(weights, block.inputs, count, true);
          for (std::size_t sample = 0; sample < count; ++sample) {
            for (std::size_t input = 0; input < last.inputs; ++input) {
              system.design.push_back(*measuring_.element(
                  features.array, sample, features.offset + input * features.strides[1]));
            }
            system.design.insert(system.design.end(), bias, 1.0);
          }
        });
    return system;
  }

  void for_each_output(const T* weights, std::size_t layer, Batch rows,
                       const OutputVisitor& visit) override {
    const std::size_t index = layer + 1;  // the first is the model itself
    std::unique_ptr<Executor<T>>& executor = layer_executors_[index];
    if (!executor) {
      executor =
          std::make_unique<Executor<T>>(network_.graph_until(index), expanded_, this->block_);
    }
    Values sample(elements(network_.layers[index].shape));
    this->for_each_block(
        Split::train, rows, [&](const Block<T>& block, std::size_t, std::size_t count) {
          const T* next =
              executor->forward(weights, state_, block.inputs, count, this->pass_, false);
          for (; count > 0; --count, next += sample.size()) {
            std::copy_n(next, sample.size(), sample.begin());
            visit(sample);
          }
        });
  }

 private:
  Pack<T> expanded(Pack<T> pack) const {
    pack.settings = network_.problem.settings;
    pack.lanes = lanes_.empty() ? pack.lanes : lanes_;
    return pack;
  }

  void restore_state(std::span<const Output> outputs) {
    state_ = stored_state_.reserve(total_size(network_.state));
    for (const DeclaredTensor& tensor : network_.state) {
      const auto stored = std::ranges::find(outputs, tensor.name, &Output::name);
      if (stored == outputs.end() || stored->values.size() != tensor.size) {
        throw InputError(fmt::format("the stored run lacks its state {}", tensor.name));
      }
      std::ranges::copy(stored->values, state_ + tensor.offset);
    }
  }

  T* forward(const T* weights, const T* inputs, std::size_t samples, bool for_backward) override {
    executor_ = training_ && this->pass_.step > 0 ? &*training_ : &measuring_;
    return executor_->forward(weights, state_, inputs, samples, this->pass_, for_backward);
  }

  void backward(const T* /*weights*/, const T* /*inputs*/, T* deltas, std::size_t /*samples*/,
                bool /*adds*/, T* gradient) override {
    executor_->backward(deltas, gradient);
  }

  Modes modes_;
  const Network& network_;
  std::vector<Lane<T>> lanes_;
  Pack<T> expanded_;
  Executor<T> measuring_;
  std::optional<Executor<T>> training_;
  Executor<T>* executor_ = nullptr;
  std::map<std::size_t, std::unique_ptr<Executor<T>>> layer_executors_;
  T* state_ = nullptr;
  Buffer<T> stored_state_;
};

/// Statistics of a single row would be no statistics.
void check_batches(const Problem& problem) {
  const std::size_t rows = problem.train_rows();
  const std::size_t batch = batch_rows(problem);
  if (batch <= 1 || (rows % batch == 1 && !is_streamed(problem))) {
    throw InputError(
        "train.batch",
        fmt::format(
            "the network takes statistics over each batch, but {} training rows in batches of {} "
            "leave a batch of one row; choose another train.batch",
            rows, batch));
  }
}

}  // namespace

Parameters NetworkPlugin::shared_parameters() {
  const PluginName init{"init", Kind::initialiser, no_default,
                        "The initialiser of all weight matrices and their biases; `default` "
                        "initialises each layer as PyTorch does"};
  Path start{"start", "Results to continue from: the best setting's run with the same seed"};
  start.words = {"none"};
  return combine({init.or_words({"default"}), start}, supervised_parameters());
}

ModelPlan NetworkPlugin::plan(const Problem& problem) const {
  ModelPlan plan = supervised_plan(problem);
  const Modes modes(*this, problem);
  const Network& network = modes.costliest();
  describe(network, plan);
  plan.takes_positions = true;
  if (problem.stored_weights > 0) {
    return plan;
  }
  if (!std::ranges::equal(network.weights, modes.measured->weights,
                          std::equal_to<WeightTensor>())) {
    throw problem.settings.error("type",
                                 "a layer declares other weights in training than in measuring");
  }
  for (const Parameter& key : parameters) {  // also an activation that these settings leave unused
    if (key.type == Parameter::Type::plugin && key.kind == Kind::activation &&
        problem.settings.has(key.name) &&
        std::ranges::count(key.words, problem.settings.text(key.name)) == 0) {
      problem.chosen<ActivationPlugin>(key.name).check(problem.settings.under(key.name));
    }
  }
  check_initialisers(network);
  check_not_squashed(network);
  if (network.sums_over_batch()) {
    check_batches(problem);
  }
  const std::string obstacle =
      plan.weights == 0 ? "it has no weights" : network.obstacle_to_gradient;
  RowJacobians<double>::add_offers(problem, plan, obstacle);
  plan.offers.push_back(
      {std::string(LinearOutput<double>::offer_name),
       problem.schema->has_class_indices ? "it has a class at every position"
       : linear_output(network) != nullptr
           ? obstacle_to_least_squares(problem)
           : "its outputs pass through an activation, or come from no dense layer of their own"});
  plan.offers.push_back({std::string(LayerOutputs<double>::offer_name)});
  estimate_costs(network, plan);
  return plan;
}

std::unique_ptr<Model<float>> NetworkPlugin::create(const Pack<float>& pack) const {
  return std::make_unique<NetworkModel<float>>(*this, pack, Modes(*this, pack));
}
std::unique_ptr<Model<double>> NetworkPlugin::create(const Pack<double>& pack) const {
  return std::make_unique<NetworkModel<double>>(*this, pack, Modes(*this, pack));
}

}  // namespace trellis
