#pragma once

#include <array>
#include <limits>
#include <numbers>

/// exp, log, tanh, sin and their kin, to about 4 units in the last place. They use only operations
/// that IEEE 754 defines exactly, so their bits are the same on every CPU, at every vector width
/// and whatever the other lanes hold. V is a `Vec`, or the scalar of the portable maths.
namespace trellis::elementary {

template <class V>
using Scalar = typename V::Scalar;
template <class V>
inline constexpr bool is_float = sizeof(Scalar<V>) == 4;
template <class V>
inline constexpr int fraction_bits = std::numeric_limits<Scalar<V>>::digits - 1;
template <class V>
inline constexpr int exponent_bias = std::numeric_limits<Scalar<V>>::max_exponent - 1;
/// Adding it rounds a number to a whole one, which then stands in the low bits.
template <class V>
inline constexpr double rounder = 1.5 * static_cast<double>(1ULL << fraction_bits<V>);

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
inline constexpr double ln2 = std::numbers::ln2;
/// What the number type drops of ln 2.
template <class V>
inline constexpr double ln2_rest =
    is_float<V> ? ln2 - static_cast<float>(ln2) : 2.3190468138462996e-17;

/// The highest power's coefficient comes first.
template <class V, class... Coefficients>
V polynomial(const V& x, double highest, Coefficients... rest) {
  V sum = highest;
  ((sum = fma(sum, x, V(rest))), ...);
  return sum;
}

/// e^(rate x) = power (even + odd) / (even - odd), where the power is one of two.
template <class V>
struct Exponential {
  V power;
  V odd;
  V even;
};

/// odd / even is the Padé approximant of tanh(r / 2), for the remainder |r| ≤ ln(2) / 2. A ratio,
/// so that tanh and the sigmoid need no second division. The power is divided by 2^Shift. Without
/// `Exact` the remainder is good enough only where the result flattens out.
template <int Rate, int Shift, bool Exact, class V>
Exponential<V> split_exponential(const V& x) {
  constexpr double offset = rounder<V> + exponent_bias<V> - Shift;
  const V biased = fma(x, V(Rate / ln2), V(offset));
  const V whole = biased - offset;
  V r = fma(whole, V(-ln2 / Rate), x);
  if constexpr (Exact) {
    r = fma(whole, V(-ln2_rest<V> / Rate), r);
  }
  const V power = map_bits(biased, [](auto bits) { return bits << fraction_bits<V>; });
  const V r2 = r * r;
  constexpr double c = Rate * Rate / 4.0;  // (Rate r / 2)² = c r²
  constexpr double h = Rate / 2.0;
  if constexpr (is_float<V>) {
    return {power, r * (r2 + 15 / c), polynomial(r2, 6 / h, 15 / c / h)};
  } else {
    return {power, r * fma(r2 + 60 / c, r2, V(495 / c / c)),
            polynomial(r2, c / h / 21, 10 / h, 225 / c / h, 495 / c / c / h)};
  }
}

/// e^x and e^x - 1, which share nearly all their work.
template <class V>
std::array<V, 2> exp_and_expm1(const V& x) {
  constexpr int bias = exponent_bias<V>;
  const auto [half_power, odd, even] = split_exponential<1, 1, true>(
      at_most(at_least(x, V((1 - bias) * ln2)), V((bias + 1.25) * ln2)));
  const V ratio = odd / (even - odd);
  return {fma(ratio, V(4), V(2)) * half_power,
          2 * fma(half_power, ratio + ratio, half_power - 0.5)};
}

template <class V>
V exp(const V& x) {
  return exp_and_expm1(x)[0];
}

template <class V>
V expm1(const V& x) {
  return exp_and_expm1(x)[1];
}

/// The s of `erf`, for a `size` from 0 to 6: a minimax ratio of polynomials.
template <class V>
V erf_correction(const V& size) {
  return is_float<V> ? polynomial(size, -0.182637331, -0.68769888, -0.800742496, 0.12837918) /
                           polynomial(size, 0.182332834, 0.873505627, 1.55210996, 1)
                     : polynomial(size, -0.0014599994257486304, -0.02092010290595581,
                                  -0.13456932926022097, -0.49397574911563785, -1.0860131639290356,
                                  -1.34295899621523, -0.6877434897545219, 0.1283791670955126) /
                           polynomial(size, 0.0014599983081432161, 0.022380138633786896,
                                      0.15612513506278579, 0.63748092666724879, 1.6357683461935824,
                                      2.6257153659278139, 2.4322989259866773, 1);
}

/// erf |x| = (1 - e^-x²) + e^-x² |x| (1 + s). Both terms are positive, so one formula serves
/// everywhere; the derivative shares the exponential.
template <class V>
V erf(const V& x) {
  const auto [bell, bell_less_one] = exp_and_expm1(-x * x);
  const V size = at_most(abs(x), V(6));  // from there on, the second term is lost in the rounding
  return fma(bell, fma(size, erf_correction(size), size), -bell_less_one) | (x ^ abs(x));
}

/// (e^2x - 1) / (e^2x + 1). The upper limit is where the result is 1, before rounding could lift
/// it.
template <class V>
  requires(!is_float<V>)
V tanh(const V& x) {
  constexpr double limit = (fraction_bits<V> + 1.49) * ln2 / 2;
  const auto [half_power, odd, even] =
      split_exponential<2, 1, false>(at_most(at_least(x, V(-limit - 1)), V(limit)));
  const V sum = even + odd;
  return fma(half_power - 0.5, sum, odd) / fma(half_power + 0.5, sum, -odd);
}

/// Most of a small network's time goes here, so float has a shorter way: a minimax ratio of
/// polynomials, off by at most 5.2 units in the last place. Its limit is the first x that gives 1.
template <class V>
  requires is_float<V>
V tanh(const V& x) {
  constexpr float limit = 7.91035986F;
  const V near = at_most(at_least(x, V(-limit)), V(limit));
  const V x2 = near * near;
  const V below =
      fma(fma(fma(x2 + 399.607208, x2, V(30622.0879)), x2, V(547284)), x2, V(1169907.12));
  return near * polynomial(x2, 0.0178907365, 25.6667252, 4181.61377, 157315.016, 1169907.12) /
         below;
}

template <class V>
V sigmoid(const V& x) {
  const V limit = (exponent_bias<V> - 1) * ln2;
  const auto [power, odd, even] =
      split_exponential<-1, 0, true>(at_most(at_least(x, -limit), limit));
  const V below = even - odd;
  return below / fma(power, even + odd, below);
}

/// x = 2^k m with m near 1, and ln m = 2 atanh((m - 1) / (m + 1)) by its series.
template <class V>
V log(const V& x) {
  constexpr double whole_numbers = 1ULL << fraction_bits<V>;
  const V fraction = map_bits(x,
                              [](auto bits) {
                                constexpr int above = 8 * sizeof(Scalar<V>) - fraction_bits<V>;
                                return bits << above >> above;
                              }) |
                     V(1);
  const V biased =
      map_bits(x, [](auto bits) { return bits >> fraction_bits<V>; }) | V(whole_numbers);
  const auto is_high = fraction > std::numbers::sqrt2;
  const V k = biased - select(is_high, V(whole_numbers + exponent_bias<V> - 1),
                              V(whole_numbers + exponent_bias<V>));
  const V f = select(is_high, fraction * 0.5, fraction) - 1;
  const V s = f / (f + 2);
  const V s2 = s * s;
  const V series = is_float<V> ? polynomial(s2, 2. / 9, 2. / 7, 2. / 5, 2. / 3)
                               : polynomial(s2, 2. / 21, 2. / 19, 2. / 17, 2. / 15, 2. / 13,
                                            2. / 11, 2. / 9, 2. / 7, 2. / 5, 2. / 3);
  // 2 s = f - s f, which keeps the leading term exact.
  const V result = fma(k, V(ln2), fma(s, fma(s2, series, -f), fma(k, V(ln2_rest<V>), f)));
  const V special = select(x == 0, V(-infinity), select(x < 0, V(not_a_number), x));
  return select(x > 0 && x < infinity, result, special);
}

template <class V>
V log1p(const V& x) {
  const V sum = x + 1;
  const V lost = (x - (sum - 1)) / sum;
  return log(sum) + select(sum > 0 && sum < infinity, lost, V(0));
}

/// For x from 0 to 1, which needs no reduction: 2 atanh(x / (x + 2)) by a minimax polynomial.
template <class V>
V log1p_of_share(const V& x) {
  const V s = x / (x + 2);
  const V s2 = s * s;
  const V series = is_float<V>
                       ? polynomial(s2, 0.28012515, 0.280016736, 0.400215376, 0.66666416)
                       : polynomial(s2, 0.170095790048426, 0.083450197571976072, 0.1210494758269082,
                                    0.13301118818401706, 0.15386548809008122, 0.18181744445578431,
                                    0.2222222395514897, 0.28571428548080806, 0.40000000000155572,
                                    0.66666666666666308);
  return fma(s, fma(s2, series, -x), x);
}

/// sin(x + Quarters π / 2). Beyond 1e6 (float) or 1e14 (double) it is bounded but not accurate.
template <int Quarters, class V>
V shifted_sine(const V& x) {
  // x + Quarters π / 2 = n π + r, with π in three parts.
  constexpr double pi = std::numbers::pi;
  constexpr std::array<double, 3> parts =
      is_float<V> ? std::array{0x1.921fb6p+1, -0x1.777a5cp-24, -0x1.ee59dap-49}
                  : std::array{pi, 0x1.1a62633145c07p-53, -0x1.f1976b7ed8fbcp-109};
  const V biased = fma(x, V(1 / pi), V(Quarters / 2.0)) + rounder<V>;
  const V turns = (biased - rounder<V>)-Quarters / 2.0;
  const V rest = fma(turns, V(-parts[2]), fma(turns, V(-parts[1]), fma(turns, V(-parts[0]), x)));
  const V r = at_most(at_least(rest, V(-2)), V(2));
  constexpr auto taylor = [](int power) {
    double factorial = 1;
    for (int factor = 2; factor <= power; ++factor) {
      factorial *= factor;
    }
    return (power % 4 == 1 ? 1 : -1) / factorial;
  };
  constexpr std::array t{taylor(3),  taylor(5),  taylor(7),  taylor(9),  taylor(11),
                         taylor(13), taylor(15), taylor(17), taylor(19), taylor(21)};
  const V r2 = r * r;
  const V series = is_float<V>
                       ? polynomial(r2, t[5], t[4], t[3], t[2], t[1], t[0])
                       : polynomial(r2, t[9], t[8], t[7], t[6], t[5], t[4], t[3], t[2], t[1], t[0]);
  const V odd_turn =
      map_bits(biased, [](auto bits) { return bits << (8 * sizeof(Scalar<V>) - 1); });
  return at_most(at_least(fma(r * r2, series, r), V(-1)), V(1)) ^ odd_turn;
}

/// For x >= 0. The angle is halved three times, which makes its Taylor series short.
template <class V>
V atan2(const V& y, V x) {
  for (int halvings = 0; halvings < 3; ++halvings) {
    x = x + sqrt(x * x + y * y);
  }
  const V slope = y / x;
  V sum(0);
  for (int power = 23; power > 0; power -= 2) {
    sum = 1.0 / power - slope * slope * sum;
  }
  return 8 * slope * sum;
}

/// e^(y ln x), so its error grows with y ln x. A negative base needs a whole exponent.
template <class V>
V pow(const V& x, const V& y) {
  const V magnitude = exp(y * log(abs(x)));
  const V half = y * 0.5;
  const V for_negative =
      select(floor(y) == y, select(floor(half) == half, magnitude, -magnitude), V(not_a_number));
  return select(y == 0, V(1), select(x < 0, for_negative, magnitude));
}

}  // namespace trellis::elementary
