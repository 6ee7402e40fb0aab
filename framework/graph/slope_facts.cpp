#include "graph/slope_facts.hpp"

#include <algorithm>
#include <span>

#include <trellis/buffer.hpp>

#include "sdk/trace.hpp"

namespace trellis {
namespace {

SlopeFacts traced_facts(const MapFormula& formula, const std::vector<bool>& is_wanted) {
  Trace trace(is_wanted.size());
  std::vector<Term> arguments;
  arguments.reserve(is_wanted.size());
  for (std::size_t index = 0; index < is_wanted.size(); ++index) {
    arguments.push_back(trace.argument(index));
  }
  std::vector<Term> slopes;
  for (std::size_t index = 0; index < is_wanted.size(); ++index) {
    if (is_wanted[index]) {
      slopes.push_back(formula.trace_slope(arguments.data(), index));
    }
  }
  std::vector<bool> reads = trace.needed_by(slopes);
  reads.resize(is_wanted.size());
  const auto is_one = [](const Term& slope) { return slope.trace == nullptr && slope.number == 1; };
  return {std::move(reads), std::ranges::all_of(slopes, is_one)};
}

/// Tries the facts on the compiled formula, since a trace misses what a formula does with a
/// vector's registers, and rounds its constants in double.
template <class T>
bool facts_hold(const SlopeFacts& facts, const MapFormula& formula,
                const std::vector<bool>& is_wanted) {
  constexpr std::size_t probes = 32;
  const std::size_t arity = is_wanted.size();
  // The arguments and the gradient above, and then the gradients without and with stand-ins.
  Buffer<T> numbers((3 * arity + 1) * probes);
  const auto row = [&](std::size_t index) { return &numbers[index * probes]; };
  const auto bits_of = [](const T* from) { return std::as_bytes(std::span(from, probes)); };
  for (std::size_t at = 0; at < (arity + 1) * probes; ++at) {
    numbers[at] = static_cast<T>(static_cast<double>(at * at % 97) / 23 - 1.3);  // of both signs
  }
  std::vector<MapOperand<T>> operands(2 * arity + 1, {row(arity)});
  for (const bool stands_in : {false, true}) {
    for (std::size_t index = 0; index < arity; ++index) {
      operands[index].data = row(stands_in && !facts.reads[index] ? arity : index);
      operands[arity + 1 + index] = {
          .data = row((stands_in ? 2 : 1) * arity + 1 + index),
          .write = is_wanted[index] ? MapWrite::replace : MapWrite::drop};
    }
    formula.differentiate(MapBlock<T>{1, probes, 1, operands.data()});
  }
  for (std::size_t index = 0; index < arity; ++index) {
    const T* const expected = row(facts.are_ones ? arity : 2 * arity + 1 + index);
    if (is_wanted[index] &&
        !std::ranges::equal(bits_of(row(arity + 1 + index)), bits_of(expected))) {
      return false;
    }
  }
  return true;
}

}  // namespace

SlopeFacts slope_facts(const MapFormula& formula, const std::vector<bool>& is_wanted) {
  try {
    SlopeFacts facts = traced_facts(formula, is_wanted);
    const bool says_anything = facts.are_ones || std::ranges::count(facts.reads, false) > 0;
    if (says_anything && facts_hold<float>(facts, formula, is_wanted) &&
        facts_hold<double>(facts, formula, is_wanted)) {
      return facts;
    }
  } catch (const Untraceable&) {
    // Then nothing is known.
  }
  return {std::vector(is_wanted.size(), true)};
}

}  // namespace trellis
