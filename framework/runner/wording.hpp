#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "store/reuse_plan.hpp"

// Quantities as people read them.
namespace trellis::runner {

/// As "1 run" or "11,520 runs".
std::string count_text(std::size_t count, std::string_view noun);
/// As "349 kB" or "1.7 MB".
std::string bytes_text(double bytes);
/// As "0.42 s", "17 s", "3 min 5 s" or "2 h 10 min".
std::string duration_text(std::chrono::duration<double> duration);

/// A line for each of the first few damaged runs.
std::string describe_damage(const store::ReuseCounts& counts);
/// What is stored already and what is left to do; nothing for a fresh start.
std::string describe_reuse(const store::ReusePlan& reuse);

}  // namespace trellis::runner
