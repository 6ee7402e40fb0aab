#pragma once

#include <span>
#include <vector>

#include <trellis/data.hpp>
#include <trellis/figure.hpp>
#include <trellis/interface/model.hpp>

#include "data/data_cache.hpp"
#include "records/stored_network.hpp"

namespace trellis {

/// What the run's model is told. It refers to `network`.
Problem stored_problem(const StoredNetwork& network, const SplitSizes& sizes,
                       const Catalog& catalog);

/// What the run's model makes of it today. It needs no training data.
ModelPlan stored_plan(const StoredNetwork& network, const Catalog& catalog,
                      const SplitSizes& sizes = {});

/// The network's outputs [row][output] for `inputs` [row][input], both in the data's own units:
/// it applies the stored scaling and fills missing (NaN) inputs as training did. Classes get their
/// probabilities if the loss has them, else their scores. It needs no training data.
std::vector<double> predict(const StoredNetwork& network, std::span<const double> inputs,
                            const Catalog& catalog);

/// What the run's model draws of it. It reads the run's data again.
std::vector<Figure> figures(const StoredNetwork& network, const Catalog& catalog,
                            const DataCache& data);

}  // namespace trellis
