#include "cli/support/wording.hpp"

#include <array>
#include <cmath>

#include <fmt/format.h>

namespace trellis::cli {

std::string count_text(std::size_t count, std::string_view noun) {
  std::string digits = std::to_string(count);
  for (std::size_t end = digits.size(); end > 3; end -= 3) {
    digits.insert(end - 3, 1, ',');
  }
  return fmt::format("{} {}{}", digits, noun, count == 1 ? "" : "s");
}

std::string bytes_text(double bytes) {
  constexpr std::array units{"kB", "MB", "GB", "TB", "PB"};
  std::size_t unit = 0;
  for (bytes /= 1000; bytes >= 999.5 && unit + 1 < units.size(); bytes /= 1000) {
    ++unit;
  }
  return fmt::format("{:.{}f} {}", bytes, bytes < 9.95 ? 1 : 0, units[unit]);
}

std::string duration_text(std::chrono::duration<double> duration) {
  const auto seconds = std::llround(duration.count());
  if (duration.count() < 10) {
    return fmt::format("{:.2f} s", duration.count());
  }
  if (seconds < 60) {
    return fmt::format("{} s", seconds);
  }
  return seconds < 3600 ? fmt::format("{} min {} s", seconds / 60, seconds % 60)
                        : fmt::format("{} h {} min", seconds / 3600, seconds / 60 % 60);
}

}  // namespace trellis::cli
