#pragma once

#include <trellis/interface/term.hpp>
#include <trellis/maths.hpp>

namespace trellis {

/// The number on which a formula is traced: a vector of no registers, which holds a `Term`.
///
/// Being a `Vec` with all its members, it compiles in any formula that vectors compile in. Those
/// that reach for its numbers fail only when they are traced.
using Symbol = Vec<double, 0>;

template <>
struct Mask<double, 0> {
  Term term;
  static inline decltype(Mask<double>::registers) registers;

  /// A real mask has already refused the branch, which need not be reported again.
  explicit operator bool() const { throw Untraceable(); }

  friend Mask operator&&(const Mask& a, const Mask& b) {
    return {apply_primitive(Primitive::both, a.term, b.term)};
  }
  friend Mask operator||(const Mask& a, const Mask& b) {
    return {apply_primitive(Primitive::either, a.term, b.term)};
  }
  friend Mask operator!(const Mask& a) { return {apply_primitive(Primitive::opposite, a.term)}; }
  friend bool any(const Mask& /*mask*/) { throw Untraceable(); }
  friend inline Symbol select(const Mask& mask, const Symbol& yes, const Symbol& no);
};

template <>
struct Vec<double, 0> {
  using Scalar = double;
  using Comparison = Mask<double, 0>;
  static constexpr std::size_t size = vector_width<double>;

  Term term;
  /// What a formula does here leaves no trace, so a trace must be checked against its formula.
  static inline decltype(Vec<double>::registers) registers;

  Vec() = default;
  explicit Vec(const Term& given) : term(given) {}
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Vec(Number value) : term{.number = static_cast<double>(value)} {}
  template <std::size_t Registers>
  Vec(const Vec<double, Registers>& /*numbers*/) {
    throw Untraceable();
  }

  static Vec load(const double* /*from*/, std::size_t /*stride*/ = size) { throw Untraceable(); }
  void store(double* /*to*/, std::size_t /*stride*/ = size) const { throw Untraceable(); }
  void store_first(double* to, std::size_t /*count*/) const { store(to); }
  void store_up_to(double* to, std::size_t /*count*/) const { store(to); }
  [[nodiscard]] std::array<double, size> numbers() const { throw Untraceable(); }

#define TRELLIS_UNARY(name, primitive) \
  friend Vec name(const Vec& a) { return Vec(apply_primitive(Primitive::primitive, a.term)); }
// NOLINTBEGIN(bugprone-macro-parentheses): `Result` is the name of a type
#define TRELLIS_BINARY(Result, name, primitive)                           \
  friend Result name(const Vec& a, const Vec& b) {                        \
    return Result{apply_primitive(Primitive::primitive, a.term, b.term)}; \
  }
  // NOLINTEND(bugprone-macro-parentheses)
  TRELLIS_UNARY(operator-, negate)
  TRELLIS_UNARY(abs, abs)
  TRELLIS_UNARY(floor, floor)
  TRELLIS_UNARY(sqrt, sqrt)
  TRELLIS_BINARY(Vec, operator+, add)
  TRELLIS_BINARY(Vec, operator-, subtract)
  TRELLIS_BINARY(Vec, operator*, multiply)
  TRELLIS_BINARY(Vec, operator/, divide)
  TRELLIS_BINARY(Vec, operator&, opaque)
  TRELLIS_BINARY(Vec, operator|, opaque)
  TRELLIS_BINARY(Vec, operator^, opaque)
  TRELLIS_BINARY(Vec, at_least, at_least)
  TRELLIS_BINARY(Vec, at_most, at_most)
  TRELLIS_BINARY(Comparison, operator<, less)
  TRELLIS_BINARY(Comparison, operator<=, less_or_equal)
  TRELLIS_BINARY(Comparison, operator==, equal)
#undef TRELLIS_UNARY
#undef TRELLIS_BINARY
  friend Comparison operator>(const Vec& a, const Vec& b) { return b < a; }
  friend Comparison operator>=(const Vec& a, const Vec& b) { return b <= a; }
  friend Comparison operator!=(const Vec& a, const Vec& b) { return !(a == b); }
  Vec& operator+=(const Vec& other) { return *this = *this + other; }
  Vec& operator-=(const Vec& other) { return *this = *this - other; }
  Vec& operator*=(const Vec& other) { return *this = *this * other; }
  Vec& operator/=(const Vec& other) { return *this = *this / other; }

  friend Vec fma(const Vec& a, const Vec& b, const Vec& c) { return a * b + c; }
  template <class Operation>
  friend Vec map_bits(const Vec& a, Operation /*operation*/) {
    return Vec(apply_primitive(Primitive::opaque, a.term));
  }
};

inline Symbol select(const Mask<double, 0>& mask, const Symbol& yes, const Symbol& no) {
  return Symbol(apply_primitive(Primitive::select, mask.term, yes.term, no.term));
}

template <>
inline Symbol elementary::pow(const Symbol& x, const Symbol& y) {
  return Symbol(apply_primitive(Primitive::power, x.term, y.term));
}

#define TRELLIS_FUNCTION(name)                               \
  template <>                                                \
  inline Symbol name(const Symbol& x) {                      \
    return Symbol(apply_primitive(Primitive::name, x.term)); \
  }
TRELLIS_FUNCTION(exp)
TRELLIS_FUNCTION(expm1)
TRELLIS_FUNCTION(log)
TRELLIS_FUNCTION(log1p)
TRELLIS_FUNCTION(tanh)
TRELLIS_FUNCTION(sigmoid)
TRELLIS_FUNCTION(softplus)
TRELLIS_FUNCTION(erf)
TRELLIS_FUNCTION(sin)
TRELLIS_FUNCTION(cos)
#undef TRELLIS_FUNCTION

/// The term of `formula(arguments...)`, unless its signature rules symbols out.
template <class Formula, class... Arguments>
Term traced(const Formula& formula, Arguments&&... arguments) {
  if constexpr (std::is_invocable_r_v<Symbol, const Formula&, Arguments...>) {
    return Symbol(formula(std::forward<Arguments>(arguments)...)).term;
  } else {
    throw Untraceable();
  }
}

}  // namespace trellis
