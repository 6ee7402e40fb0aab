// The program and the SDK serve every CPU, so their few hot loops choose their vectors as they run.
#pragma once

#include <cstddef>
#include <type_traits>

namespace trellis {

/// Clang flattens only one level of calls, so this needs the attribute too.
template <std::size_t Bytes, class Loops>
[[gnu::flatten]] auto call_for_width(const Loops& loops) {
  if constexpr (std::is_invocable_v<Loops>) {
    return loops();
  } else {
    return loops(std::integral_constant<std::size_t, Bytes>{});
  }
}

template <class Loops>
[[gnu::noinline, gnu::flatten]] auto with_plain_vectors(const Loops& loops) {
  return call_for_width<16>(loops);
}

#ifdef __x86_64__
template <class Loops>
[[gnu::target("avx2,fma"), gnu::flatten]] auto with_avx2(const Loops& loops) {
  return call_for_width<32>(loops);
}
template <class Loops>
[[gnu::target("fma,avx512f,avx512dq,avx512bw,avx512vl"), gnu::flatten]] auto with_avx512(
    const Loops& loops) {
  return call_for_width<64>(loops);
}
#endif

/// Calls `loops`, compiled for the widest vectors that this CPU has. If it takes an argument, that
/// is their size in bytes, as a constant. Its results may not depend on that size.
template <class Loops>
auto with_wide_vectors(const Loops& loops) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512vl")) {
    return with_avx512(loops);
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    return with_avx2(loops);
  }
#endif
  return with_plain_vectors(loops);
}

}  // namespace trellis
