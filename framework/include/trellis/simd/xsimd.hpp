#pragma once

#ifdef TRELLIS_128_BIT_VECTORS
#include <xsimd/config/xsimd_config.hpp>
// With AVX2 enabled, xsimd would leave its 128-bit multiply-add unfused.
#undef XSIMD_WITH_FMA3_SSE
#define XSIMD_WITH_FMA3_SSE 1
#endif
#include <xsimd/xsimd.hpp>

#if defined(__x86_64__) && !defined(__FMA__)
#error "Trellis needs fused multiply-add: build plugins with trellis_add_plugin"
#endif

/// The operations of IEEE 754 that xsimd only approximates somewhere: on Arm it divides floats by
/// an estimated reciprocal, and for AVX-512 its release 8.1 rounds a multiply-add twice.
namespace trellis::exact {

template <class Batch>
Batch fma(const Batch& a, const Batch& b, const Batch& c) {
  return xsimd::fma(a, b, c);
}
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

using Floats = xsimd::batch<float>;
using Doubles = xsimd::batch<double>;

#ifdef __AVX512F__
inline Floats fma(const Floats& a, const Floats& b, const Floats& c) {
  return _mm512_fmadd_ps(a, b, c);
}
inline Doubles fma(const Doubles& a, const Doubles& b, const Doubles& c) {
  return _mm512_fmadd_pd(a, b, c);
}
#endif

#ifdef __aarch64__
inline Floats divide(const Floats& a, const Floats& b) { return vdivq_f32(a, b); }
inline Floats sqrt(const Floats& a) { return vsqrtq_f32(a); }
inline Floats floor(const Floats& a) { return vrndmq_f32(a); }
inline Doubles floor(const Doubles& a) { return vrndmq_f64(a); }
#endif

}  // namespace trellis::exact
