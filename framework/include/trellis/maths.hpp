#pragma once

#include <numbers>
#include <type_traits>

#include <trellis/simd/elementary.hpp>
#include <trellis/simd/vec.hpp>

/// The functions of a formula, for vectors and for dual numbers. Call them unqualified.
namespace trellis {

/// A value with its derivative: a formula applied to {x, 1} gives {f(x), f'(x)}.
template <class V>
struct Dual {
  using Comparison = typename V::Comparison;

  V value;
  V slope;

  Dual() = default;
  Dual(const V& constant) : value(constant), slope(0) {}
  Dual(const V& at, const V& derivative) : value(at), slope(derivative) {}

  /// The chain rule, for a function with this value and derivative here.
  [[nodiscard]] Dual through(const V& result, const V& derivative) const {
    return {result, derivative * slope};
  }

  // Constants have overloads of their own: a zero slope times an infinite value would be NaN.
  friend Dual operator-(const Dual& a) { return {-a.value, -a.slope}; }
  friend Dual operator+(const Dual& a, const Dual& b) {
    return {a.value + b.value, a.slope + b.slope};
  }
  friend Dual operator+(const Dual& a, const V& b) { return {a.value + b, a.slope}; }
  friend Dual operator+(const V& a, const Dual& b) { return b + a; }
  friend Dual operator-(const Dual& a, const Dual& b) {
    return {a.value - b.value, a.slope - b.slope};
  }
  friend Dual operator-(const Dual& a, const V& b) { return {a.value - b, a.slope}; }
  friend Dual operator-(const V& a, const Dual& b) { return {a - b.value, -b.slope}; }
  friend Dual operator*(const Dual& a, const Dual& b) {
    return {a.value * b.value, fma(a.slope, b.value, a.value * b.slope)};
  }
  friend Dual operator*(const Dual& a, const V& b) { return {a.value * b, a.slope * b}; }
  friend Dual operator*(const V& a, const Dual& b) { return b * a; }
  friend Dual operator/(const Dual& a, const Dual& b) {
    const V ratio = a.value / b.value;
    return {ratio, fma(-ratio, b.slope, a.slope) / b.value};
  }
  friend Dual operator/(const Dual& a, const V& b) { return {a.value / b, a.slope / b}; }
  friend Dual operator/(const V& a, const Dual& b) {
    const V ratio = a / b.value;
    return b.through(ratio, -ratio / b.value);
  }
  Dual& operator+=(const auto& other) { return *this = *this + other; }
  Dual& operator-=(const auto& other) { return *this = *this - other; }
  Dual& operator*=(const auto& other) { return *this = *this * other; }
  Dual& operator/=(const auto& other) { return *this = *this / other; }

#define TRELLIS_COMPARISON(symbol)                                                          \
  friend Comparison operator symbol(const Dual& a, const Dual& b) {                         \
    return a.value symbol b.value;                                                          \
  }                                                                                         \
  friend Comparison operator symbol(const Dual& a, const V& b) { return a.value symbol b; } \
  friend Comparison operator symbol(const V& a, const Dual& b) { return a symbol b.value; }
  TRELLIS_COMPARISON(<)
  TRELLIS_COMPARISON(<=)
  TRELLIS_COMPARISON(>)
  TRELLIS_COMPARISON(>=)
  TRELLIS_COMPARISON(==)
  TRELLIS_COMPARISON(!=)
#undef TRELLIS_COMPARISON

  friend Dual select(const Comparison& mask, const Dual& yes, const Dual& no) {
    return {select(mask, yes.value, no.value), select(mask, yes.slope, no.slope)};
  }
  friend Dual select(const Comparison& mask, const Dual& yes, const V& no) {
    return select(mask, yes, Dual(no));
  }
  friend Dual select(const Comparison& mask, const V& yes, const Dual& no) {
    return select(mask, Dual(yes), no);
  }
};

/// A vector or a dual number.
template <class X>
concept Varying = requires { typename X::Comparison; };

template <Varying X>
auto is_nan(const X& x) {
  return x != x;  // NOLINT(misc-redundant-expression): true for NaN alone
}

/// A NaN on either side is kept, so that no formula hides a divergence. A tie gives `b`.
template <class A, class B>
  requires Varying<A> || Varying<B>
auto max(const A& a, const B& b) {
  if constexpr (!Varying<B>) {
    return select(a <= b, b, a);
  } else if constexpr (!Varying<A>) {
    return select(a > b, a, b);
  } else {
    return select(a > b || is_nan(a), a, b);
  }
}
template <class A, class B>
  requires Varying<A> || Varying<B>
auto min(const A& a, const B& b) {
  return -max(-a, -b);
}
template <Varying X>
auto clamp(const X& x, const auto& low, const auto& high) {
  return min(max(x, low), high);
}
template <Varying X>
X square(const X& x) {
  return x * x;
}

/// -1, 0 or 1.
template <class T, std::size_t N>
Vec<T, N> sign(const Vec<T, N>& x) {
  return select(x > 0, 1, select(x < 0, -1, x));
}
template <class V>
Dual<V> sign(const Dual<V>& x) {
  return sign(x.value);
}
template <class V>
Dual<V> floor(const Dual<V>& x) {
  return floor(x.value);
}
template <class V>
Dual<V> abs(const Dual<V>& x) {
  return x.through(abs(x.value), sign(x.value));
}
template <class V>
Dual<V> sqrt(const Dual<V>& x) {
  const V root = sqrt(x.value);
  return x.through(root, 0.5 / root);
}
template <class V>
Dual<V> fma(const Dual<V>& a, const auto& b, const auto& c) {
  return a * b + c;
}

/// Defines `name` for vectors as `formula` of x, and for duals with `derivative` of x and y.
#define TRELLIS_FUNCTION(name, formula, derivative) \
  template <class T, std::size_t N>                 \
  Vec<T, N> name(const Vec<T, N>& x) {              \
    return formula;                                 \
  }                                                 \
  template <class V>                                \
  Dual<V> name(const Dual<V>& dual) {               \
    const V& x = dual.value;                        \
    const V y = name(x);                            \
    return dual.through(y, derivative);             \
  }
TRELLIS_FUNCTION(exp, elementary::exp(x), y)
TRELLIS_FUNCTION(expm1, elementary::expm1(x), exp(x))
TRELLIS_FUNCTION(log, elementary::log(x), 1 / x)
TRELLIS_FUNCTION(log1p, elementary::log1p(x), 1 / (1 + x))
TRELLIS_FUNCTION(tanh, elementary::tanh(x), fma(-y, y, 1))
TRELLIS_FUNCTION(sigmoid, elementary::sigmoid(x), fma(-y, y, y))
TRELLIS_FUNCTION(softplus, at_least(x, 0) + elementary::log1p_of_share(exp(-abs(x))), sigmoid(x))
TRELLIS_FUNCTION(sin, elementary::shifted_sine<0>(x), elementary::shifted_sine<1>(x))
TRELLIS_FUNCTION(cos, elementary::shifted_sine<1>(x), -sin(x))
TRELLIS_FUNCTION(erf, elementary::erf(x), 2 * std::numbers::inv_sqrtpi * exp(-x * x))
#undef TRELLIS_FUNCTION

template <class T, std::size_t N>
Vec<T, N> pow(const Vec<T, N>& x, const std::type_identity_t<Vec<T, N>>& y) {
  return elementary::pow(x, y);
}
template <class Number, class T, std::size_t N>
  requires std::is_arithmetic_v<Number>
Vec<T, N> pow(Number x, const Vec<T, N>& y) {
  return elementary::pow(Vec<T, N>(x), y);
}
template <class V>
Dual<V> pow(const Dual<V>& x, const std::type_identity_t<V>& y) {
  return x.through(pow(x.value, y), select(y == 0, 0, y * pow(x.value, y - 1)));
}
template <class V>
Dual<V> pow(const std::type_identity_t<V>& x, const Dual<V>& y) {
  const V power = pow(x, y.value);
  return y.through(power, power * log(x));
}
template <class V>
Dual<V> pow(const Dual<V>& x, const Dual<V>& y) {
  return {pow(x.value, y.value), pow(x, y.value).slope + pow(x.value, y).slope};
}

template <bool IsMade>
struct StdMistake {
  static_assert(!IsMade, "a formula has its own functions, so drop `std::` and write exp(x)");
};
template <class X>
auto refuse_std(const X& x) {
  StdMistake<Varying<X>>{};
  return x;
}

}  // namespace trellis

// These only turn hundreds of lines of errors into one. Every valid call has a better match.
#define TRELLIS_REFUSE(name) \
  auto name(const trellis::Varying auto& x, ...) { return trellis::refuse_std(x); }
namespace std {
// clang-format off
TRELLIS_REFUSE(abs) TRELLIS_REFUSE(fabs) TRELLIS_REFUSE(sqrt) TRELLIS_REFUSE(pow) TRELLIS_REFUSE(fma)
TRELLIS_REFUSE(exp) TRELLIS_REFUSE(expm1) TRELLIS_REFUSE(log) TRELLIS_REFUSE(log1p) TRELLIS_REFUSE(erf)
TRELLIS_REFUSE(tanh) TRELLIS_REFUSE(sin) TRELLIS_REFUSE(cos) TRELLIS_REFUSE(floor) TRELLIS_REFUSE(clamp)
TRELLIS_REFUSE(min) TRELLIS_REFUSE(max) TRELLIS_REFUSE(fmin) TRELLIS_REFUSE(fmax)
auto min(long double /*limit*/, const trellis::Varying auto& x) { return trellis::refuse_std(x); }
auto max(long double /*limit*/, const trellis::Varying auto& x) { return trellis::refuse_std(x); }
// clang-format on
}  // namespace std
#undef TRELLIS_REFUSE
