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
