#pragma once

#include "exporter/onnx_graph.hpp"
#include "exporter/traced_formula.hpp"

namespace trellis::exporter {

/// The results of `formula` for a value of each of its arguments.
std::vector<Value> apply_formula(OnnxGraph& graph, const TracedFormula& formula,
                                 std::vector<Value> arguments);

}  // namespace trellis::exporter
