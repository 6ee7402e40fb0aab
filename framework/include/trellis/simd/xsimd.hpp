#pragma once

#include <xsimd/xsimd.hpp>

#if defined(__x86_64__) && !defined(__FMA__)
#error "Trellis needs fused multiply-add: build plugins with trellis_add_plugin"
#endif

/// The operations of IEEE 754 that xsimd only approximates somewhere: on Arm it divides floats by
/// an estimated reciprocal, and where it knows no fused multiply-add it rounds twice.
namespace trellis::exact {

// The instructions themselves, with no fallback: a kind of register that lacks one does not
// compile.
#ifdef __x86_64__
inline __m128 fma(__m128 a, __m128 b, __m128 c) { return _mm_fmadd_ps(a, b, c); }
inline __m128d fma(__m128d a, __m128d b, __m128d c) { return _mm_fmadd_pd(a, b, c); }
inline __m256 fma(__m256 a, __m256 b, __m256 c) { return _mm256_fmadd_ps(a, b, c); }
inline __m256d fma(__m256d a, __m256d b, __m256d c) { return _mm256_fmadd_pd(a, b, c); }
#endif
#ifdef __AVX512F__
inline __m512 fma(__m512 a, __m512 b, __m512 c) { return _mm512_fmadd_ps(a, b, c); }
inline __m512d fma(__m512d a, __m512d b, __m512d c) { return _mm512_fmadd_pd(a, b, c); }
#endif
#ifdef __aarch64__
inline float32x4_t fma(float32x4_t a, float32x4_t b, float32x4_t c) { return vfmaq_f32(c, a, b); }
inline float64x2_t fma(float64x2_t a, float64x2_t b, float64x2_t c) { return vfmaq_f64(c, a, b); }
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
