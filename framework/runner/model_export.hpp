#pragma once

#include <iosfwd>

#include "runner/prediction.hpp"

// Trained networks in forms that other tools read. Both functions throw an InputError that names
// what cannot be exported before they write anything.
namespace trellis::runner {

/// An ONNX model that answers as `Prediction` does, and computes with numbers of `real_bytes`.
void write_onnx(const Results& results, const Panel& panel, const Registry& registry,
                std::size_t real_bytes, std::ostream& file);

/// The layers, their arguments, their weights and the scaling of each run, as JSON.
void write_network_description(const Results& results, const Panel& panel, const Registry& registry,
                               std::ostream& file);

}  // namespace trellis::runner
