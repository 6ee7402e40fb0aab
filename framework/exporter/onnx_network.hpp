#pragma once

#include "exporter/onnx_graph.hpp"
#include "exporter/trained_network.hpp"

namespace trellis::exporter {

/// Adds the nodes that give the network's outputs for its scaled `inputs`. Their names start with
/// `prefix`. Throws an InputError that names a layer that cannot be exported.
Value apply_network(OnnxGraph& graph, const TrainedNetwork& network, const Value& inputs,
                    const std::string& prefix);

}  // namespace trellis::exporter
