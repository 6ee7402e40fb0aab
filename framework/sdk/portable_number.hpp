#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

#include <trellis/simd/elementary.hpp>

namespace trellis::portable {

/// A double with the operations of a `Vec`, so that both share their formulas and their bits.
struct Number {
  using Scalar = double;
  double value;

  Number(double plain) : value(plain) {}

  [[nodiscard]] std::uint64_t bits() const { return std::bit_cast<std::uint64_t>(value); }
  static Number of_bits(std::uint64_t bits) { return std::bit_cast<double>(bits); }

  friend bool operator==(Number a, Number b) { return a.value == b.value; }
  friend bool operator<(Number a, Number b) { return a.value < b.value; }
  friend bool operator>(Number a, Number b) { return a.value > b.value; }
  friend Number operator+(Number a, Number b) { return a.value + b.value; }
  friend Number operator-(Number a, Number b) { return a.value - b.value; }
  friend Number operator*(Number a, Number b) { return a.value * b.value; }
  friend Number operator/(Number a, Number b) { return a.value / b.value; }
  friend Number operator-(Number a) { return -a.value; }
  friend Number operator|(Number a, Number b) { return of_bits(a.bits() | b.bits()); }
  friend Number operator^(Number a, Number b) { return of_bits(a.bits() ^ b.bits()); }
  friend Number fma(Number a, Number b, Number c) { return std::fma(a.value, b.value, c.value); }
  friend Number abs(Number a) { return std::abs(a.value); }
  friend Number sqrt(Number a) { return std::sqrt(a.value); }
  friend Number floor(Number a) { return std::floor(a.value); }
  /// Without a branch, which the CPU could not foresee.
  friend Number select(bool is_yes, Number yes, Number no) {
    const std::uint64_t mask = -static_cast<std::uint64_t>(is_yes);
    return of_bits((yes.bits() & mask) | (no.bits() & ~mask));
  }
  friend Number at_most(Number a, Number limit) { return limit < a ? limit : a; }
  friend Number at_least(Number a, Number limit) { return a < limit ? limit : a; }
};

template <class Operation>
Number map_bits(Number a, Operation operation) {
  return Number::of_bits(operation(a.bits()));
}

}  // namespace trellis::portable
