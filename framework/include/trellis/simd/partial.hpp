#pragma once

#include <trellis/maths.hpp>

namespace trellis {

/// A number in a formula of several arguments, with its derivative by one of them.
///
/// All arguments have this one type, so a formula may mix them freely. Whether a number depends on
/// the chosen argument is known once the formula is inlined, and the compiler then drops the slopes
/// of those that do not: they cost nothing, and no zero slope meets an infinite value.
template <class V>
struct Partial {
  using Comparison = typename V::Comparison;

  V value;
  V slope = 0;
  bool varies = false;

  Partial() = default;
  Partial(const V& constant) : value(constant) {}
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Partial(Number constant) : value(constant) {}
  Partial(const Dual<V>& dual, bool is_varying)
      : value(dual.value), slope(is_varying ? dual.slope : V(0)), varies(is_varying) {}

  friend Partial operator+(const Partial& a, const Partial& b) {
    return of(a.value + b.value, a, a.slope, b, b.slope);
  }
  friend Partial operator-(const Partial& a, const Partial& b) {
    return of(a.value - b.value, a, a.slope, b, -b.slope);
  }
  friend Partial operator*(const Partial& a, const Partial& b) {
    return of(a.value * b.value, a, a.slope * b.value, b, a.value * b.slope);
  }
  friend Partial operator/(const Partial& a, const Partial& b) {
    const V ratio = a.value / b.value;
    return of(ratio, a, a.slope / b.value, b, -ratio * b.slope / b.value);
  }
  friend Partial pow(const Partial& a, const Partial& b) {
    return of(pow(a.value, b.value), a, pow(a.dual(), b.value).slope, b,
              select(a.value == 0, 0, pow(a.value, b.dual()).slope));
  }
  friend Partial fma(const Partial& a, const Partial& b, const Partial& c) {
    Partial result = a * b + c;
    result.value = fma(a.value, b.value, c.value);
    return result;
  }
  friend Partial operator-(const Partial& a) { return {-a.dual(), a.varies}; }
  Partial& operator+=(const Partial& other) { return *this = *this + other; }
  Partial& operator-=(const Partial& other) { return *this = *this - other; }
  Partial& operator*=(const Partial& other) { return *this = *this * other; }
  Partial& operator/=(const Partial& other) { return *this = *this / other; }

  friend Partial select(const Comparison& mask, const Partial& yes, const Partial& no) {
    return {select(mask, yes.dual(), no.dual()), yes.varies || no.varies};
  }
  friend Partial at_least(const Partial& a, const Partial& limit) { return max(a, limit); }
  friend Partial at_most(const Partial& a, const Partial& limit) { return min(a, limit); }

#define TRELLIS_COMPARISON(symbol)                                        \
  friend Comparison operator symbol(const Partial& a, const Partial& b) { \
    return a.value symbol b.value;                                        \
  }
  TRELLIS_COMPARISON(<)
  TRELLIS_COMPARISON(<=)
  TRELLIS_COMPARISON(>)
  TRELLIS_COMPARISON(>=)
  TRELLIS_COMPARISON(==)
  TRELLIS_COMPARISON(!=)
#undef TRELLIS_COMPARISON

#define TRELLIS_FUNCTION(name) \
  friend Partial name(const Partial& a) { return {name(a.dual()), a.varies}; }
  TRELLIS_FUNCTION(abs)
  TRELLIS_FUNCTION(cos)
  TRELLIS_FUNCTION(erf)
  TRELLIS_FUNCTION(exp)
  TRELLIS_FUNCTION(expm1)
  TRELLIS_FUNCTION(floor)
  TRELLIS_FUNCTION(log)
  TRELLIS_FUNCTION(log1p)
  TRELLIS_FUNCTION(sigmoid)
  TRELLIS_FUNCTION(sign)
  TRELLIS_FUNCTION(sin)
  TRELLIS_FUNCTION(softplus)
  TRELLIS_FUNCTION(sqrt)
  TRELLIS_FUNCTION(tanh)
#undef TRELLIS_FUNCTION

 private:
  [[nodiscard]] Dual<V> dual() const { return {value, slope}; }

  /// `result`, whose slope has a share through each of `a` and `b` that varies.
  static Partial of(const V& result, const Partial& a, const V& through_a, const Partial& b,
                    const V& through_b) {
    const V total = !b.varies ? through_a : !a.varies ? through_b : through_a + through_b;
    return {{result, total}, a.varies || b.varies};
  }
};

}  // namespace trellis
