#include "exporter/traced_formula.hpp"

#include <algorithm>
#include <cmath>

namespace trellis::exporter {
namespace {

constexpr std::size_t formula_probes = 64;

}  // namespace

Buffer<double> probe_numbers(std::size_t count) {
  Buffer<double> numbers(count);
  for (std::size_t index = 0; index < count; ++index) {
    const double wave = std::sin(std::pow(index + 1.0, 1.5));
    numbers[index] = 8 * wave * std::abs(wave);
  }
  return numbers;
}

bool agree(std::span<const double> some, std::span<const double> others) {
  return std::ranges::equal(some, others, [](double a, double b) {
    return std::isfinite(a) && std::isfinite(b) ? std::abs(a - b) <= 1e-7 * (1 + std::abs(b))
                                                : std::isfinite(a) == std::isfinite(b);
  });
}

TracedFormula::TracedFormula(std::size_t arguments) : trace(arguments), arity(arguments) {
  for (std::size_t index = 0; index < arity; ++index) {
    results.push_back(trace.argument(index));
  }
}

TracedFormula::TracedFormula(const MapFormula& formula,
                             const std::vector<std::optional<double>>& known)
    : TracedFormula(known.size()) {
  Buffer<double> probes = probe_numbers(formula_probes * arity);
  Buffer<double> expected(formula_probes);
  std::vector<MapOperand<double>> operands;
  for (std::size_t index = 0; index < arity; ++index) {
    if (known[index]) {
      results[index] = {.number = *known[index]};
      for (std::size_t probe = 0; probe < formula_probes; ++probe) {
        probes[probe * arity + index] = *known[index];
      }
    }
    operands.push_back({&probes[index], static_cast<std::ptrdiff_t>(arity), true});
  }
  operands.push_back({expected.data(), 1});
  formula.apply(MapBlock<double>{formula_probes, 1, 1, operands.data()});
  results = {formula.trace(results.data())};
  if (!gives(probes, expected)) {
    throw Untraceable();
  }
}

TracedFormula::TracedFormula(const ActivationPlugin& activation, const Pack<double>& pack)
    : TracedFormula(1) {
  results = {activation.trace(pack.settings, results[0])};
  Buffer<double> expected = probe_numbers(formula_probes);
  activation.create(pack)->apply(expected.data(), nullptr, formula_probes);
  if (const Buffer<double> probes = probe_numbers(formula_probes); !gives(probes, expected)) {
    throw Untraceable();
  }
}

bool TracedFormula::gives(std::span<const double> probes, std::span<const double> expected) const {
  std::vector<double> found;
  for (auto row = probes.begin(); row != probes.end(); row += arity) {
    std::ranges::copy(trace.evaluate(results, {row, row + arity}), std::back_inserter(found));
  }
  return agree(found, expected);
}

}  // namespace trellis::exporter
