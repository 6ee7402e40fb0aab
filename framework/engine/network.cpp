#include "engine/network.hpp"

#include <cmath>

#include "engine/flush_denormals.hpp"
#include "engine/method.hpp"
#include "engine/scaling_outputs.hpp"

namespace trellis {

Problem stored_problem(const StoredNetwork& network, const SplitSizes& sizes,
                       const Catalog& catalog) {
  Problem problem = problem_of(network.settings, network.schema, sizes, catalog);
  problem.real_bytes = sizeof(double);
  problem.stored_weights = network.weights.size();
  problem.stored_outputs = network.outputs;
  return problem;
}

namespace {

/// Returns `use(model, weights)` for a stored run, in one lane of float64 whatever it trained in.
auto with_model(const StoredNetwork& network, const SplitSizes& sizes,
                std::shared_ptr<const Data<double>> data, const Catalog& catalog, auto use) {
  const FlushDenormals flush;
  const Host host;
  const Lane<double> lane{network.settings, network.seed, std::move(data)};
  const Pack<double> pack{stored_problem(network, sizes, catalog), {&lane, 1}, &host};
  const auto& plugin = pack.chosen<ModelPlugin>("type");
  const ModelPlan plan = plugin.plan(pack);
  if (plan.weights != network.weights.size()) {
    throw InputError(
        "the stored weights do not fit the model: the run failed, or its plugin has changed");
  }
  Buffer<double> weights(padded(plan.weights));
  for_each_stored_weight(plan.layers, plan.weights, [&](std::size_t stored, std::size_t packed) {
    weights[packed] = network.weights[stored];
  });
  return use(*plugin.create(pack), weights.data());
}

}  // namespace

ModelPlan stored_plan(const StoredNetwork& network, const Catalog& catalog,
                      const SplitSizes& sizes) {
  const Problem problem = stored_problem(network, sizes, catalog);
  return problem.chosen<ModelPlugin>("type").plan(problem);
}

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
  std::vector<double> outputs =
      with_model(network, {}, data, catalog,
                 [&](auto& model, auto weights) { return model.predict(weights, scaled); });
  for (std::size_t at = 0; at < outputs.size();) {
    for (std::size_t column = 0; column < network.schema.outputs; ++column, ++at) {
      outputs[at] = data->target_scaling.undo(column, outputs[at]);
    }
  }
  return outputs;
}

std::vector<Figure> figures(const StoredNetwork& network, const Catalog& catalog,
                            const DataCache& data) {
  const SplitSizes sizes = data.sizes(network.settings, network.seed);
  auto rows = data.prepare<double>(network.settings, network.seed,
                                   stored_plan(network, catalog, sizes).takes_tokens,
                                   stored_input_scaling(network.outputs));
  return with_model(network, sizes, std::move(rows), catalog, [&](auto& model, auto weights) {
    return model.figures(weights, network.outputs);
  });
}

}  // namespace trellis
