#include "exporter/onnx_formula.hpp"

#include <numbers>

#include <trellis/simd/elementary.hpp>

namespace trellis::exporter {
namespace {

/// A value of a graph, or a plain number, with arithmetic that adds nodes.
struct Operand {
  using Scalar = double;

  Operand(double constant) : number(constant) {}
  Operand(OnnxGraph& owner, Value given) : graph(&owner), value(std::move(given)) {}

  [[nodiscard]] Value in(OnnxGraph& owner) const {
    return graph == nullptr ? owner.number(number) : value;
  }

  OnnxGraph* graph = nullptr;
  Value value;
  double number = 0;
};

/// One of the operands must belong to a graph.
Operand call(const char* type, const std::vector<Operand>& operands) {
  OnnxGraph& graph = *std::ranges::find_if(operands, &Operand::graph)->graph;
  std::vector<Value> inputs;
  inputs.reserve(operands.size());
  for (const Operand& operand : operands) {
    inputs.push_back(operand.in(graph));
  }
  return {graph, graph.map(type, inputs)};
}

Operand operator-(const Operand& a) { return call("Neg", {a}); }
Operand operator+(const Operand& a, const Operand& b) { return call("Add", {a, b}); }
Operand operator-(const Operand& a, const Operand& b) { return call("Sub", {a, b}); }
Operand operator*(const Operand& a, const Operand& b) { return call("Mul", {a, b}); }
Operand operator/(const Operand& a, const Operand& b) { return call("Div", {a, b}); }
Operand fma(const Operand& a, const Operand& b, const Operand& c) { return a * b + c; }

// ONNX lacks these two. Neither loses the digits of a small x.
Operand exp_less_one(const Operand& x) { return call("Tanh", {x * 0.5}) * (call("Exp", {x}) + 1); }
Operand log_of_one_more(const Operand& x) {
  const Operand sum = x + 1;
  const Operand is_small = call("Less", {call("Abs", {x}), 0.5});
  return call("Log", {sum}) + call("Where", {is_small, (x - (sum - 1)) / sum, 0});
}

// ONNX Runtime has Erf, Softplus and Cos only in float32, as it has the kernel to which it fuses x
// Sigmoid(x).
Operand erf_in_float64(const Operand& x) {
  const Operand size = call("Min", {call("Abs", {x}), 6});
  const Operand exponent = -(size * size);
  return call("Sign", {x}) *
         (call("Exp", {exponent}) * size * (elementary::erf_correction(size) + 1) -
          exp_less_one(exponent));
}
Operand sigmoid_in_float64(const Operand& x) { return 1 / (1 + call("Exp", {-x})); }
Operand softplus_in_float64(const Operand& x) {
  return call("Relu", {x}) + log_of_one_more(call("Exp", {-call("Abs", {x})}));
}

Operand lower(Primitive primitive, const Operand& a, const Operand& b, const Operand& c,
              bool is_double) {
  switch (primitive) {  // clang-format off
    case Primitive::negate: return -a;
    case Primitive::add: return a + b;
    case Primitive::subtract: return a - b;
    case Primitive::multiply: return a * b;
    case Primitive::divide: return a / b;
    case Primitive::power: return call("Pow", {a, b});
    case Primitive::at_least:
      return b.graph == nullptr && b.number == 0 ? call("Relu", {a}) : call("Max", {a, b});
    case Primitive::at_most: return call("Min", {a, b});
    case Primitive::abs: return call("Abs", {a});
    case Primitive::floor: return call("Floor", {a});
    case Primitive::sqrt: return call("Sqrt", {a});
    case Primitive::exp: return call("Exp", {a});
    case Primitive::expm1: return exp_less_one(a);
    case Primitive::log: return call("Log", {a});
    case Primitive::log1p: return log_of_one_more(a);
    case Primitive::tanh: return call("Tanh", {a});
    case Primitive::sigmoid: return is_double ? sigmoid_in_float64(a) : call("Sigmoid", {a});
    case Primitive::softplus: return is_double ? softplus_in_float64(a) : call("Softplus", {a});
    case Primitive::erf: return is_double ? erf_in_float64(a) : call("Erf", {a});
    case Primitive::sin: return call("Sin", {a});
    case Primitive::cos: return is_double ? call("Sin", {a + std::numbers::pi / 2}) : call("Cos", {a});
    case Primitive::less: return call("Less", {a, b});
    case Primitive::less_or_equal: return call("LessOrEqual", {a, b});
    case Primitive::equal: return call("Equal", {a, b});
    case Primitive::both: return call("And", {a, b});
    case Primitive::either: return call("Or", {a, b});
    case Primitive::opposite: return call("Not", {a});
    case Primitive::select: return call("Where", {a, b, c});
    default: throw Untraceable();
  }  // clang-format on
}

}  // namespace

std::vector<Value> apply_formula(OnnxGraph& graph, const TracedFormula& formula,
                                 std::vector<Value> arguments) {
  const std::vector<Trace::Step>& steps = formula.trace.steps();
  const std::vector<bool> is_needed = formula.trace.needed_by(formula.results);
  std::vector<Value> values = std::move(arguments);
  const auto operand = [&](const Term& term) {
    return term.trace == nullptr ? Operand(term.number) : Operand(graph, values[term.step]);
  };
  while (values.size() < steps.size()) {
    const auto& [primitive, terms] = steps[values.size()];
    values.push_back(is_needed[values.size()]
                         ? lower(primitive, operand(terms[0]), operand(terms[1]), operand(terms[2]),
                                 graph.is_double())
                               .value
                         : Value{});
  }
  std::vector<Value> results;
  results.reserve(formula.results.size());
  for (const Term& term : formula.results) {
    results.push_back(operand(term).in(graph));
  }
  return results;
}

}  // namespace trellis::exporter
