#pragma once

#include "exporter/exporter.hpp"

namespace trellis::exporter {

/// An ONNX model that does all that `predict` does with these runs.
void write_onnx(const Ensemble& runs, std::size_t real_bytes, std::ostream& file);

}  // namespace trellis::exporter
