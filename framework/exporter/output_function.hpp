#pragma once

#include "exporter/traced_formula.hpp"
#include "exporter/trained_network.hpp"

namespace trellis::exporter {

/// What a run's loss makes of the outputs at one position, such as probabilities of logits.
struct OutputFunction {
  enum class Form { identity, sigmoid, softmax, other };

  /// Throws an InputError that names the loss, if it cannot be traced.
  explicit OutputFunction(const TrainedNetwork& network);

  Form form = Form::other;
  /// For the form `other`.
  TracedFormula formula;
};

}  // namespace trellis::exporter
