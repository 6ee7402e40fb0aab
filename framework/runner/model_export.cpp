#include "runner/model_export.hpp"

#include "engine/scaling_outputs.hpp"
#include "exporter/exporter.hpp"
#include "registry/module.hpp"

namespace trellis::runner {
namespace {

const exporter::Exporter& loaded_exporter() {
  return *static_cast<const exporter::Exporter*>(load_module("trellis_exporter"));
}

exporter::Ensemble load_ensemble(const Results& results, const Panel& panel,
                                 const Registry& registry) {
  exporter::Ensemble runs;
  for (const std::size_t row : panel.rows) {
    exporter::StoredRun& run = runs.emplace_back();
    run.id = results.id(row);
    run.network = results.network(row);
    run.problem = stored_problem(run.network, {}, registry);
    run.data = stored_scaling(run.network.outputs);
  }
  return runs;
}

}  // namespace

void write_onnx(const Results& results, const Panel& panel, const Registry& registry,
                std::size_t real_bytes, std::ostream& file) {
  const double weights = results.weights(panel.rows.front()).size();
  exporter::check_onnx_size(weights * panel.rows.size() * real_bytes);
  const exporter::Ensemble runs = load_ensemble(results, panel, registry);
  loaded_exporter().write_onnx(runs, real_bytes, file);
}

void write_network_description(const Results& results, const Panel& panel, const Registry& registry,
                               std::ostream& file) {
  const exporter::Ensemble runs = load_ensemble(results, panel, registry);
  loaded_exporter().write_description(runs, file);
}

}  // namespace trellis::runner
