#pragma once

#include <cstdint>

#include <trellis/simd/vec.hpp>

/// A bit for each number of a register. xsimd has this only from version 9 on.
namespace trellis {

#ifdef __x86_64__
inline std::uint64_t nonzero_bits(__m128 x) { return _mm_movemask_ps(_mm_cmpneq_ps(x, __m128{})); }
inline std::uint64_t nonzero_bits(__m128d x) {
  return _mm_movemask_pd(_mm_cmpneq_pd(x, __m128d{}));
}
inline std::uint64_t nonzero_bits(__m256 x) {
  return _mm256_movemask_ps(_mm256_cmp_ps(x, __m256{}, _CMP_NEQ_UQ));
}
inline std::uint64_t nonzero_bits(__m256d x) {
  return _mm256_movemask_pd(_mm256_cmp_pd(x, __m256d{}, _CMP_NEQ_UQ));
}
#else
inline std::uint64_t nonzero_bits(float32x4_t x) {
  return vaddvq_u32(~vceqzq_f32(x) & uint32x4_t{1, 2, 4, 8});
}
inline std::uint64_t nonzero_bits(float64x2_t x) {
  return vaddvq_u64(~vceqzq_f64(x) & uint64x2_t{1, 2});
}
#endif
#ifdef __AVX512F__
inline std::uint64_t nonzero_bits(__m512 x) { return _mm512_cmpneq_ps_mask(x, __m512{}); }
inline std::uint64_t nonzero_bits(__m512d x) { return _mm512_cmpneq_pd_mask(x, __m512d{}); }
#endif

template <class T>
std::uint64_t nonzero_bits(const Vec<T>& numbers) {
  return nonzero_bits(numbers.registers[0].data);
}

template <class T>
std::uint64_t bits_where(const Mask<T>& holds) {
  return nonzero_bits(select(holds, 1, 0));
}

}  // namespace trellis
