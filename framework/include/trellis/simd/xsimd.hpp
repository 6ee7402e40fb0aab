#pragma once

#include <xsimd/xsimd.hpp>

#if defined(__x86_64__) && !defined(__FMA__)
#error "Trellis needs fused multiply-add: build plugins with trellis_add_plugin"
#endif

/// The operations of IEEE 754 that xsimd only approximates somewhere: on Arm it divides floats by
/// an estimated reciprocal, and where it knows no fused multiply-add it rounds twice.
namespace trellis::exact {

// The instructions themselves, with no fallback: a kind of register that lacks one does not
// compile. `lesser` and `greater` give `b` if either is NaN; xsimd's change from release to
// release.
#define TRELLIS_INSTRUCTIONS(Type, size, kind)                                     \
  inline Type fma(Type a, Type b, Type c) { return size##_fmadd_##kind(a, b, c); } \
  inline Type lesser(Type a, Type b) { return size##_min_##kind(a, b); }           \
  inline Type greater(Type a, Type b) { return size##_max_##kind(a, b); }
#ifdef __x86_64__
TRELLIS_INSTRUCTIONS(__m128, _mm, ps)
TRELLIS_INSTRUCTIONS(__m128d, _mm, pd)
TRELLIS_INSTRUCTIONS(__m256, _mm256, ps)
TRELLIS_INSTRUCTIONS(__m256d, _mm256, pd)
#endif
#ifdef __AVX512F__
inline __m512 fma(__m512 a, __m512 b, __m512 c) { return _mm512_fmadd_ps(a, b, c); }
inline __m512d fma(__m512d a, __m512d b, __m512d c) { return _mm512_fmadd_pd(a, b, c); }
// Without a mask they have an undefined operand, and GCC would not merge two that are equal.
inline __m512 lesser(__m512 a, __m512 b) { return _mm512_maskz_min_ps(0xffff, a, b); }
inline __m512d lesser(__m512d a, __m512d b) { return _mm512_maskz_min_pd(0xff, a, b); }
inline __m512 greater(__m512 a, __m512 b) { return _mm512_maskz_max_ps(0xffff, a, b); }
inline __m512d greater(__m512d a, __m512d b) { return _mm512_maskz_max_pd(0xff, a, b); }
#endif
#undef TRELLIS_INSTRUCTIONS
#ifdef __aarch64__
inline float32x4_t fma(float32x4_t a, float32x4_t b, float32x4_t c) { return vfmaq_f32(c, a, b); }
inline float64x2_t fma(float64x2_t a, float64x2_t b, float64x2_t c) { return vfmaq_f64(c, a, b); }
auto lesser(auto a, auto b) { return a < b ? a : b; }
auto greater(auto a, auto b) { return b < a ? a : b; }
#endif

template <class Batch>
Batch divide(const Batch& a, const Batch& b) {
  return a / b;
}
template <class Batch>
Batch sqrt(const Batch& a) {
  return xsimd::sqrt(a);
}
template <class Batch>
Batch floor(const Batch& a) {
  return xsimd::floor(a);
}

#ifdef __aarch64__
using Floats = xsimd::batch<float>;
using Doubles = xsimd::batch<double>;

inline Floats divide(const Floats& a, const Floats& b) { return vdivq_f32(a, b); }
inline Floats sqrt(const Floats& a) { return vsqrtq_f32(a); }
inline Floats floor(const Floats& a) { return vrndmq_f32(a); }
inline Doubles floor(const Doubles& a) { return vrndmq_f64(a); }
#endif

}  // namespace trellis::exact
