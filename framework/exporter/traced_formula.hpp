#pragma once

#include <optional>

#include <trellis/interface/activation.hpp>

#include "sdk/trace.hpp"

namespace trellis::exporter {

/// A plugin's formula as steps. It is tried on some numbers, and `Untraceable` is thrown unless it
/// gives what the compiled formula gives: C++ lets a formula treat symbols unlike vectors.
struct TracedFormula {
  /// Of the arguments, those that are `known` are constants.
  TracedFormula(const MapFormula& formula, const std::vector<std::optional<double>>& known);
  /// `pack` is seen from the activation.
  TracedFormula(const ActivationPlugin& activation, const Pack<double>& pack);
  /// Each result is its argument, until they are replaced.
  explicit TracedFormula(std::size_t arguments);

  /// Whether the results for each row of `probes` are that row of `expected`.
  [[nodiscard]] bool gives(std::span<const double> probes, std::span<const double> expected) const;

  Trace trace;
  std::size_t arity;
  std::vector<Term> results;
};

/// So many numbers from -8 to 8, of all sizes, to try a formula on.
Buffer<double> probe_numbers(std::size_t count);
/// Whether two ways to compute some numbers differ only by rounding.
bool agree(std::span<const double> some, std::span<const double> others);

}  // namespace trellis::exporter
