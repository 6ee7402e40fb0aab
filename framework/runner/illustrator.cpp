#include "runner/illustrator.hpp"

#include <numeric>

#include "engine/network.hpp"
#include "runner/prediction.hpp"

namespace trellis::runner {

analysis::Illustrator illustrator(const Results& results, const Registry& registry) {
  return [&, data = std::make_shared<const DataCache>(registry)](
             std::size_t row, StoredNetwork network, analysis::Illustration& drawn) {
    drawn.layers = stored_plan(network, registry).summary;
    const auto facts = data->facts(network.settings);
    if (facts->content_hash != results.data_hash(row)) {
      throw InputError("its data has changed since the run");
    }
    const auto rows = data->sizes(network.settings, network.seed).rows;
    drawn.data_values = network.schema.inputs * std::reduce(rows.begin(), rows.end());
    drawn.data = data->describe(network.settings, network.seed);
    network.schema.row_names = facts->schema.row_names;
    drawn.figures = figures(network, registry, *data);
    drawn.warnings = changed_plugins(results, network.settings, registry);
  };
}

}  // namespace trellis::runner
