#pragma once

#include <numbers>
#include <stdexcept>
#include <string>
#include <string_view>

#include <trellis/maths.hpp>

/// The operations of the expression language, for any type of dual number.
namespace formula {

/// An undefined value is false.
auto is_true(const auto& x) { return x < 0 || x > 0; }

template <class X>
X truncated(const X& x) {
  return sign(x) * floor(abs(x));
}

/// Halves go away from zero.
template <class X>
X nearest_whole(const X& x) {
  const X whole = truncated(x);
  return select(abs(x - whole) >= 0.5, whole + sign(x), whole);
}

/// Whole for the powers of its base, though their logarithms are rounded.
template <class X>
X logarithm(const X& x, double log_of_base) {
  const X result = log(x) / log_of_base;
  const X error = result - nearest_whole(result);
  const auto last_place = std::numeric_limits<typename decltype(x.value)::Scalar>::epsilon();
  return select(abs(error) < 2 * last_place * abs(result), result - error.value, result);
}

/// Calls `use` with the function of three operands that `name` stands for.
void with_operation(std::string_view name, auto use) {
#define TRELLIS_OPERATION(spelling, result)                                       \
  if (name == (spelling)) {                                                       \
    return use([]<class X>(const X& p, [[maybe_unused]] const X& q,               \
                           [[maybe_unused]] const X& r) -> X { return result; }); \
  }
  TRELLIS_OPERATION("+", p + q)
  TRELLIS_OPERATION("-", p - q)
  TRELLIS_OPERATION("*", p * q)
  TRELLIS_OPERATION("/", p / q)
  TRELLIS_OPERATION("%", p - truncated(p / q) * q)
  TRELLIS_OPERATION("^", pow(p, q))
  TRELLIS_OPERATION("x^c", pow(p, q.value))
  TRELLIS_OPERATION("c^x", pow(p.value, q))
  TRELLIS_OPERATION("==", select(p == q, 1, 0))
  TRELLIS_OPERATION("!=", select(p < q || p > q, 1, 0))
  TRELLIS_OPERATION("<", select(p < q, 1, 0))
  TRELLIS_OPERATION("<=", select(p <= q, 1, 0))
  TRELLIS_OPERATION(">", select(p > q, 1, 0))
  TRELLIS_OPERATION(">=", select(p >= q, 1, 0))
  TRELLIS_OPERATION("&&", select(is_true(p) && is_true(q), 1, 0))
  TRELLIS_OPERATION("||", select(is_true(p) || is_true(q), 1, 0))
  TRELLIS_OPERATION("?:", select(is_true(p), q, r))
  TRELLIS_OPERATION("!x", select(is_true(p), 0, 1))
  TRELLIS_OPERATION("-x", -p)
  TRELLIS_OPERATION("+x", p)
  TRELLIS_OPERATION("abs", abs(p))
  TRELLIS_OPERATION("atan", trellis::elementary::atan2<X>(clamp(p, -1e18, 1e18), X(1)))
  TRELLIS_OPERATION("ceil", -floor(-p))
  TRELLIS_OPERATION("cos", cos(p))
  TRELLIS_OPERATION("erf", erf(p))
  TRELLIS_OPERATION("exp", exp(p))
  TRELLIS_OPERATION("expm1", expm1(p))
  TRELLIS_OPERATION("floor", floor(p))
  TRELLIS_OPERATION("log", log(p))
  TRELLIS_OPERATION("log10", logarithm(p, std::numbers::ln10))
  TRELLIS_OPERATION("log1p", log1p(p))
  TRELLIS_OPERATION("log2", logarithm(p, std::numbers::ln2))
  TRELLIS_OPERATION("max", max(p, q))
  TRELLIS_OPERATION("min", min(p, q))
  TRELLIS_OPERATION("round", nearest_whole(p))
  TRELLIS_OPERATION("sigmoid", sigmoid(p))
  TRELLIS_OPERATION("sign", sign(p))
  TRELLIS_OPERATION("sin", sin(p))
  TRELLIS_OPERATION("softplus", softplus(p))
  TRELLIS_OPERATION("sqrt", sqrt(p))
  TRELLIS_OPERATION("tan", sin(p) / cos(p))
  TRELLIS_OPERATION("tanh", tanh(p))
#undef TRELLIS_OPERATION
  throw std::logic_error("an activation's formula has no " + std::string(name));
}

}  // namespace formula
