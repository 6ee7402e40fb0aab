#pragma once

#include <chrono>
#include <string>
#include <string_view>

// Quantities as people read them.
namespace trellis::cli {

/// As "1 run" or "11,520 runs".
std::string count_text(std::size_t count, std::string_view noun);
/// As "349 kB" or "1.7 MB".
std::string bytes_text(double bytes);
/// As "0.42 s", "17 s", "3 min 5 s" or "2 h 10 min".
std::string duration_text(std::chrono::duration<double> duration);

}  // namespace trellis::cli
