#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include <trellis/simd/xsimd.hpp>

/// For the small functions of which kernels are made: a call would spill every register.
/// GCC has TRELLIS_KERNEL for that, and stops flattening at a function that is always inlined.
#ifdef __clang__
#define TRELLIS_INLINE [[gnu::always_inline]] inline
#else
#define TRELLIS_INLINE inline
#endif
/// For a kernel's outermost function, so that an author's formula is inlined into its loop.
#define TRELLIS_KERNEL __attribute__((flatten))
#define TRELLIS_UNROLL _Pragma("GCC unroll 16")

namespace trellis {

#ifdef TRELLIS_128_BIT_VECTORS
using Architecture = xsimd::sse4_2;
#else
using Architecture = xsimd::default_arch;
#endif

#if defined(__AVX512F__) || defined(__aarch64__)
inline constexpr std::size_t vector_registers = 32;
#else
inline constexpr std::size_t vector_registers = 16;
#endif

template <class T>
using Register = xsimd::batch<T, Architecture>;

/// The numbers in one register.
template <class T>
inline constexpr std::size_t vector_width = Register<T>::size;

/// The compiler's own view of a register, for shuffles and for its bits.
template <class T>
struct NativeOf {
  using Type [[gnu::vector_size(sizeof(Register<T>))]] = T;
};
template <class T>
using Native = typename NativeOf<T>::Type;

template <class T>
Native<T> native(const Register<T>& part) {
  return std::bit_cast<Native<T>>(part.data);
}
template <class T>
Register<T> from_native(Native<T> part) {
  return std::bit_cast<typename Register<T>::register_type>(part);
}

template <class T>
using BitsOf = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;

template <class Result, class Operation, class... Operands>
TRELLIS_INLINE Result each_register(Operation operation, const Operands&... operands) {
  Result result;
  TRELLIS_UNROLL
  for (std::size_t index = 0; index < result.registers.size(); ++index) {
    result.registers[index] = operation(operands.registers[index]...);
  }
  return result;
}

template <class T, std::size_t Registers>
struct Vec;

/// Mistakes in a formula. A class is made once, so each is reported once for all number types.
template <bool IsMade>
struct BranchMistake : std::true_type {
  static_assert(!IsMade,
                "a formula cannot branch on a number, as `if`, `?:` and std::max do, so write "
                "select(condition, yes, no)");
};
template <bool IsMade>
struct CopyMistake {
  static_assert(!IsMade,
                "this changes a copy or a constant, so take the weight and its state by reference, "
                "as in [=](auto& w, auto g, auto& m)");
};

/// The result of comparing vectors. Use it with `select`, `&&`, `||` and `!`.
template <class T, std::size_t Registers = 1>
struct Mask {
  /// The compiler's own comparison, which it can fold into what follows.
  struct Part {
    decltype(Native<T>{} < Native<T>{}) holds;
  };
  std::array<Part, Registers> registers;

  // Unlike a body, `noexcept` is worked out at once, so that this error comes first.
  explicit operator bool() const noexcept(BranchMistake<(Registers > 0)>::value) { return false; }

  friend Mask operator&&(const Mask& a, const Mask& b) {
    return each_register<Mask>([](auto x, auto y) { return Part{x.holds & y.holds}; }, a, b);
  }
  friend Mask operator||(const Mask& a, const Mask& b) {
    return each_register<Mask>([](auto x, auto y) { return Part{x.holds | y.holds}; }, a, b);
  }
  friend Mask operator!(const Mask& a) {
    return each_register<Mask>([](auto x) { return Part{~x.holds}; }, a);
  }
  friend bool any(const Mask& a) {
    bool found = false;
    for (const auto& part : a.registers) {
      using Bits = BitsOf<T>;
      found |= xsimd::any(from_native<Bits>(std::bit_cast<Native<Bits>>(part.holds)) != Bits{0});
    }
    return found;
  }
  friend Vec<T, Registers> select(const Mask& mask, const Vec<T, Registers>& yes,
                                  const Vec<T, Registers>& no) {
    return each_register<Vec<T, Registers>>(
        [](auto m, auto x, auto y) { return from_native<T>(m.holds ? native(x) : native(y)); },
        mask, yes, no);
  }
};

/// Numbers side by side, on which every operation acts alone. A plain number converts to one.
///
/// More than one register interleaves their instructions, which hides a long formula's latency.
template <class T, std::size_t Registers = 1>
struct Vec {
  using Scalar = T;
  using Comparison = Mask<T, Registers>;
  static constexpr std::size_t size = Registers * vector_width<T>;

  std::array<Register<T>, Registers> registers;

  Vec() = default;
  // Register by register: GCC would copy the whole through memory.
  Vec(const Vec& other) { *this = other; }
  Vec& operator=(const Vec& other) {  // NOLINT(bugprone-unhandled-self-assignment): harmless
    TRELLIS_UNROLL
    for (std::size_t index = 0; index < Registers; ++index) {
      registers[index].data = other.registers[index].data;
    }
    return *this;
  }
  ~Vec() = default;
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Vec(Number value) {
    TRELLIS_UNROLL
    for (auto& part : registers) {
      part = Register<T>(static_cast<T>(value));
    }
  }

  /// Every register a copy of `one`.
  explicit Vec(const Vec<T, 1>& one)
    requires(Registers > 1)
  {
    TRELLIS_UNROLL
    for (auto& part : registers) {
      part = one.registers[0];
    }
  }

  /// `stride` is the distance between its registers in memory.
  static Vec load(const T* from, std::size_t stride = vector_width<T>) {
    Vec loaded;
    TRELLIS_UNROLL
    for (std::size_t index = 0; index < Registers; ++index) {
      loaded.registers[index] = Register<T>::load_unaligned(from + index * stride);
    }
    return loaded;
  }
  void store(T* to, std::size_t stride = vector_width<T>) const {
    TRELLIS_UNROLL
    for (std::size_t index = 0; index < Registers; ++index) {
      registers[index].store_unaligned(to + index * stride);
    }
  }
  /// Stores the first `count` numbers, which are fewer than `size`.
  void store_first(T* to, std::size_t count) const {
#ifdef __AVX512F__
    if constexpr (Registers == 1 && std::is_same_v<T, float>) {
      return _mm512_mask_storeu_ps(to, (1U << count) - 1, registers[0]);
    } else if constexpr (Registers == 1) {
      return _mm512_mask_storeu_pd(to, (1U << count) - 1, registers[0]);
    }
#endif
    const auto values = numbers();
    const T* from = values.data();
    TRELLIS_UNROLL
    for (int bit = std::bit_width(size - 1) - 1; bit >= 0; --bit) {
      if (const std::size_t piece = std::size_t{1} << bit; (count & piece) != 0) {
        std::memcpy(to, from, piece * sizeof(T));
        to += piece;
        from += piece;
      }
    }
  }
  void store_up_to(T* to, std::size_t count) const {
    count >= size ? store(to) : store_first(to, count);
  }
  [[nodiscard]] std::array<T, size> numbers() const {
    std::array<T, size> values;
    store(values.data());
    return values;
  }

#define TRELLIS_ARITHMETIC(symbol)                                              \
  friend Vec operator symbol(const Vec& a, const Vec& b) {                      \
    return each_register<Vec>([](auto x, auto y) { return x symbol y; }, a, b); \
  }
  TRELLIS_ARITHMETIC(+)
  TRELLIS_ARITHMETIC(-)
  TRELLIS_ARITHMETIC(*)
  TRELLIS_ARITHMETIC(&)
  TRELLIS_ARITHMETIC(|)
  TRELLIS_ARITHMETIC(^)
#undef TRELLIS_ARITHMETIC
  friend Vec operator/(const Vec& a, const Vec& b) {
    return each_register<Vec>([](auto x, auto y) { return exact::divide(x, y); }, a, b);
  }
#define TRELLIS_COMPARISON(symbol)                                                               \
  friend Comparison operator symbol(const Vec& a, const Vec& b) {                                \
    return each_register<Comparison>(                                                            \
        [](auto x, auto y) { return typename Comparison::Part{native(x) symbol native(y)}; }, a, \
        b);                                                                                      \
  }
  TRELLIS_COMPARISON(<)
  TRELLIS_COMPARISON(<=)
  TRELLIS_COMPARISON(>)
  TRELLIS_COMPARISON(>=)
  TRELLIS_COMPARISON(==)
  TRELLIS_COMPARISON(!=)
#undef TRELLIS_COMPARISON
  friend Vec operator-(const Vec& a) {
    return each_register<Vec>([](auto x) { return from_native<T>(-native(x)); }, a);
  }
  Vec& operator+=(const Vec& other) { return *this = *this + other; }
  Vec& operator-=(const Vec& other) { return *this = *this - other; }
  Vec& operator*=(const Vec& other) { return *this = *this * other; }
  Vec& operator/=(const Vec& other) { return *this = *this / other; }
  void operator=(const Vec& /*other*/) const { CopyMistake<(Registers > 0)>{}; }
  void operator+=(const Vec& other) const { *this = other; }
  void operator-=(const Vec& other) const { *this = other; }
  void operator*=(const Vec& other) const { *this = other; }
  void operator/=(const Vec& other) const { *this = other; }

  /// a b + c, rounded once.
  friend Vec fma(const Vec& a, const Vec& b, const Vec& c) {
    return each_register<Vec>(
        [](auto x, auto y, auto z) { return exact::fma(x.data, y.data, z.data); }, a, b, c);
  }
  friend Vec sqrt(const Vec& a) {
    return each_register<Vec>([](auto x) { return exact::sqrt(x); }, a);
  }
  friend Vec abs(const Vec& a) {
    return each_register<Vec>([](auto x) { return xsimd::abs(x); }, a);
  }
  friend Vec floor(const Vec& a) {
    return each_register<Vec>([](auto x) { return exact::floor(x); }, a);
  }
  /// One instruction each. They keep a NaN in `a`, but not one in `limit`.
  friend Vec at_most(const Vec& a, const Vec& limit) {
    return each_register<Vec>([](auto x, auto y) { return exact::lesser(y.data, x.data); }, a,
                              limit);
  }
  friend Vec at_least(const Vec& a, const Vec& limit) {
    return each_register<Vec>([](auto x, auto y) { return exact::greater(y.data, x.data); }, a,
                              limit);
  }
  /// The numbers whose bits are `operation` of the bits of `a`, as unsigned integers.
  template <class Operation>
  friend Vec map_bits(const Vec& a, Operation operation) {
    return each_register<Vec>(
        [&](auto x) {
          return from_native<T>(
              std::bit_cast<Native<T>>(operation(std::bit_cast<Native<BitsOf<T>>>(native(x)))));
        },
        a);
  }
};

}  // namespace trellis
