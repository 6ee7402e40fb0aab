#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace trellis {

/// Whether this CPU can run code built for `level`.
bool cpu_supports(std::string_view level);

std::size_t vector_bytes(std::string_view level);

/// TRELLIS_CPU_LEVEL if set, else the widest level in `plugin_root` that this CPU can run.
std::string choose_cpu_level(const std::filesystem::path& plugin_root);

}  // namespace trellis
