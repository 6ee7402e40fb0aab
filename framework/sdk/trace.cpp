#include "sdk/trace.hpp"

#include <algorithm>
#include <cmath>

namespace trellis {
namespace {

double primitive_value(Primitive primitive, double a, double b, double c) {
  switch (primitive) {  // clang-format off
    case Primitive::negate: return -a;
    case Primitive::add: return a + b;
    case Primitive::subtract: return a - b;
    case Primitive::multiply: return a * b;
    case Primitive::divide: return a / b;
    case Primitive::power: return std::pow(a, b);
    case Primitive::at_least: return std::max(a, b);
    case Primitive::at_most: return std::min(a, b);
    case Primitive::abs: return std::abs(a);
    case Primitive::floor: return std::floor(a);
    case Primitive::sqrt: return std::sqrt(a);
    case Primitive::exp: return std::exp(a);
    case Primitive::expm1: return std::expm1(a);
    case Primitive::log: return std::log(a);
    case Primitive::log1p: return std::log1p(a);
    case Primitive::tanh: return std::tanh(a);
    case Primitive::sigmoid: return 1 / (1 + std::exp(-a));
    case Primitive::softplus: return std::max(a, 0.0) + std::log1p(std::exp(-std::abs(a)));
    case Primitive::erf: return std::erf(a);
    case Primitive::sin: return std::sin(a);
    case Primitive::cos: return std::cos(a);
    case Primitive::less: return a < b;
    case Primitive::less_or_equal: return a <= b;
    case Primitive::equal: return a == b;
    case Primitive::both: return a != 0 && b != 0;
    case Primitive::either: return a != 0 || b != 0;
    case Primitive::opposite: return a == 0;
    case Primitive::select: return a != 0 ? b : c;
    default: return NAN;
  }  // clang-format on
}

}  // namespace

Term apply_primitive(Primitive primitive, const Term& a, const Term& b, const Term& c) {
  const auto is = [](const Term& term, double number) {
    return term.trace == nullptr && term.number == number;
  };
  Trace* const trace = a.trace != nullptr ? a.trace : b.trace != nullptr ? b.trace : c.trace;
  if (trace == nullptr) {
    return {.number = primitive_value(primitive, a.number, b.number, c.number)};
  }
  if (primitive == Primitive::select && a.trace == nullptr) {
    return a.number != 0 ? b : c;
  }
  if ((primitive == Primitive::both || primitive == Primitive::either) &&
      (a.trace == nullptr || b.trace == nullptr)) {
    const double neutral = primitive == Primitive::both ? 1 : 0;
    return is(a, neutral) ? b : is(b, neutral) ? a : Term{.number = 1 - neutral};
  }
  // Parameters at their defaults, such as a steepness of 1, leave no step.
  if (primitive == Primitive::multiply && (is(a, 1) || is(b, 1))) {
    return is(a, 1) ? b : a;
  }
  return primitive == Primitive::divide && is(b, 1) ? a : trace->note({primitive, {a, b, c}});
}

Term Trace::note(const Step& step) {
  steps_.push_back(step);
  return {this, steps_.size() - 1};
}

std::vector<bool> Trace::needed_by(std::span<const Term> results) const {
  std::vector<bool> is_needed(steps_.size());
  const auto need = [&](const Term& term) {
    if (term.trace != nullptr) {
      is_needed[term.step] = true;
    }
  };
  std::ranges::for_each(results, need);
  for (std::size_t index = steps_.size(); index-- > 0;) {
    if (is_needed[index]) {
      std::ranges::for_each(steps_[index].operands, need);
    }
  }
  return is_needed;
}

std::vector<double> Trace::evaluate(std::span<const Term> results,
                                    std::vector<double> arguments) const {
  const std::vector<bool> is_needed = needed_by(results);
  std::vector<double> values = std::move(arguments);
  const auto value = [&](const Term& term) {
    return term.trace == nullptr ? term.number : values[term.step];
  };
  while (values.size() < steps_.size()) {
    const auto& [primitive, operands] = steps_[values.size()];
    const auto& [a, b, c] = operands;
    values.push_back(
        is_needed[values.size()] ? primitive_value(primitive, value(a), value(b), value(c)) : 0);
  }
  std::vector<double> found(results.size());
  std::ranges::transform(results, found.begin(), value);
  return found;
}

}  // namespace trellis
