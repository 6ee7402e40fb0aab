#include "engine/network.hpp"

#include <cmath>

#include "engine/flush_denormals.hpp"
#include "engine/lone_host.hpp"
#include "engine/method.hpp"
#include "engine/scaling_outputs.hpp"

namespace trellis {
namespace {

/// A stored run's model in a pack of one lane, in float64 whatever it was trained in.
class Revived {
 public:
  Revived(const StoredNetwork& network, const SplitSizes& sizes,
          std::shared_ptr<const Data<double>> data, const Catalog& catalog)
      : lane_{network.settings, network.seed, std::move(data)},
        weights_(padded(network.weights.size())) {
    Pack<double> pack{
        problem_of(network.settings, "model", network.schema, sizes, catalog), {&lane_, 1}, &host_};
    pack.real_bytes = sizeof(double);
    const auto& plugin = pack.chosen<ModelPlugin>("type");
    pack.stored_weights = network.weights.size();
    pack.stored_outputs = network.outputs;
    const ModelPlan plan = plugin.plan(pack);
    if (plan.weights != network.weights.size()) {
      throw InputError(
          "the stored weights do not fit the model: the run failed, or its plugin has changed");
    }
    for_each_stored_weight(plan.layers, plan.weights, [&](std::size_t stored, std::size_t packed) {
      weights_[packed] = network.weights[stored];
    });
    model_ = plugin.create(pack);
  }

  std::vector<double> predict(std::span<const double> inputs) {
    return model_->predict(weights_.data(), inputs);
  }
  std::vector<Figure> figures(std::span<const Output> outputs) {
    return model_->figures(weights_.data(), outputs);
  }

 private:
  FlushDenormals flush_;
  LoneHost host_;
  Lane<double> lane_;
  Buffer<double> weights_;
  std::unique_ptr<Model<double>> model_;
};

}  // namespace

std::vector<double> predict(const StoredNetwork& network, std::span<const double> inputs,
                            const Catalog& catalog) {
  const auto data = std::make_shared<const Data<double>>(stored_scaling(network.outputs));
  std::vector<double> scaled(inputs.size());
  for (std::size_t at = 0; at < inputs.size();) {
    for (std::size_t column = 0; column < network.schema.inputs; ++column, ++at) {
      const bool is_filled = std::isnan(inputs[at]) && !data->input_fill.empty();
      scaled[at] =
          data->input_scaling.apply(column, is_filled ? data->input_fill[column] : inputs[at]);
    }
  }
  std::vector<double> outputs = Revived(network, {}, data, catalog).predict(scaled);
  for (std::size_t at = 0; at < outputs.size();) {
    for (std::size_t column = 0; column < network.schema.outputs; ++column, ++at) {
      outputs[at] = data->target_scaling.undo(column, outputs[at]);
    }
  }
  return outputs;
}

std::vector<Figure> figures(const StoredNetwork& network, const Catalog& catalog,
                            const DataCache& data) {
  return Revived(network, data.sizes(network.settings, network.seed),
                 data.prepare<double>(network.settings, network.seed), catalog)
      .figures(network.outputs);
}

}  // namespace trellis
