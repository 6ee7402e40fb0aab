#pragma once

#include <cstdint>

#if defined(__x86_64__)
#include <xmmintrin.h>
#endif

namespace trellis {

/// While it lives, this thread treats denormal numbers as zero. Every worker must agree, for the
/// bits; and a decaying state would otherwise slow its whole pack.
class FlushDenormals {
 public:
  FlushDenormals() : before_(mode()) { set_mode(before_ | flush_bits); }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;
  ~FlushDenormals() { set_mode(before_); }

 private:
#if defined(__x86_64__)
  static constexpr std::uint64_t flush_bits = 0x8040;  // MXCSR's FTZ and DAZ
  static std::uint64_t mode() { return _mm_getcsr(); }
  static void set_mode(std::uint64_t bits) { _mm_setcsr(static_cast<unsigned>(bits)); }
#else
  static constexpr std::uint64_t flush_bits = 1U << 24U;  // FPCR's FZ
  static std::uint64_t mode() {
    std::uint64_t bits = 0;
    asm volatile("mrs %0, fpcr" : "=r"(bits));
    return bits;
  }
  static void set_mode(std::uint64_t bits) { asm volatile("msr fpcr, %0" : : "r"(bits)); }
#endif

  std::uint64_t before_;
};

}  // namespace trellis
