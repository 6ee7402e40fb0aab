#pragma once

#include <cstddef>
#include <cstdint>
#include <exception>

/// A formula is exported by running it on terms, which note its steps instead of computing them.
namespace trellis {

/// What every function of a formula comes down to. A condition is 1 or 0.
enum class Primitive : std::uint8_t {
  argument,
  /// Anything else, such as an operation on a number's bits.
  opaque,
  negate,
  add,
  subtract,
  multiply,
  divide,
  power,
  at_least,
  at_most,
  abs,
  floor,
  sqrt,
  exp,
  expm1,
  log,
  log1p,
  tanh,
  sigmoid,
  softplus,
  erf,
  sin,
  cos,
  less,
  less_or_equal,
  equal,
  both,
  either,
  opposite,
  select,
};

class Trace;

/// A step of a trace or, without one, a constant.
struct Term {
  Trace* trace = nullptr;
  std::size_t step = 0;
  double number = 0;
};

/// Notes a step in the trace of its operands. If all are constants, so is the result.
Term apply_primitive(Primitive primitive, const Term& a, const Term& b = {}, const Term& c = {});

/// Thrown for a formula that does what terms cannot follow, such as reading a vector's numbers.
struct Untraceable : std::exception {};

}  // namespace trellis
