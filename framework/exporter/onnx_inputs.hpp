#pragma once

#include <optional>

#include "exporter/exporter.hpp"
#include "exporter/onnx_graph.hpp"

namespace trellis::exporter {

/// A model's inputs, as `predict` has them once it has read a table.
struct EncodedInputs {
  /// Declares `inputs` for the columns of numbers, and an input for each column of text.
  EncodedInputs(OnnxGraph& graph, const StoredRun& run);

  /// Categories are one-hot, and a missing cell is NaN.
  Value numbers;
  /// One flag a sample: whether it has an unknown category, or a missing cell that is not filled.
  std::optional<Value> is_unanswered;
};

}  // namespace trellis::exporter
