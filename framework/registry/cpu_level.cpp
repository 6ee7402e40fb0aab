#include "registry/cpu_level.hpp"

#include <cstdlib>
#include <vector>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <trellis/error.hpp>

namespace trellis {

bool cpu_supports(std::string_view level) {
#if defined(__x86_64__)
  const bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  const bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512cd") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512vl");
  return avx2 && (level == "avx2" || level == "fma128" || (level == "avx512" && avx512));
#else
  return level == "neon";
#endif
}

std::size_t vector_bytes(std::string_view level) {
  return level == "avx512" ? 64 : level == "avx2" ? 32 : 16;
}

std::string choose_cpu_level(const std::filesystem::path& plugin_root) {
  const char* asked = std::getenv("TRELLIS_CPU_LEVEL");
  const bool is_asked = asked != nullptr && *asked != '\0';
  std::vector<std::string> built;
  for (std::string level : {"avx512", "avx2", "fma128", "neon"}) {
    if (!is_directory(plugin_root / level)) {
      continue;
    }
    if (cpu_supports(level) && (!is_asked || level == asked)) {
      return level;
    }
    built.push_back(level + (cpu_supports(level) ? "" : " (which this CPU cannot run)"));
  }
  if (built.empty()) {
    throw InputError(fmt::format("the built-in plugins are missing from {}", plugin_root.string()));
  }
  throw InputError(fmt::format(
      "{}; the plugins are built for {}",
      is_asked
          ? fmt::format("TRELLIS_CPU_LEVEL={} cannot be used", asked)
          : "this CPU lacks the vector instructions that Trellis needs (AVX2 and FMA at least)",
      fmt::join(built, ", ")));
}

}  // namespace trellis
