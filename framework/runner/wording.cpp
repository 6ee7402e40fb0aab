#include "runner/wording.hpp"

#include <array>
#include <cmath>

#include <fmt/ranges.h>

namespace trellis::runner {

std::string count_text(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", fmt::group_digits(count), noun, count == 1 ? "" : "s");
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

std::string describe_damage(const store::ReuseCounts& counts) {
  return fmt::format("  {}\n{}", fmt::join(counts.damage, "\n  "),
                     counts.damaged > counts.damage.size() ? "  ...\n" : "");
}

std::string describe_reuse(const store::ReusePlan& reuse) {
  std::string text;
  const auto mention = [&](std::size_t runs, const std::string& fate) {
    text += runs == 0 ? "" : fmt::format("{}: {}\n", count_text(runs, "stored run"), fate);
  };
  mention(reuse.own.foreign, "not in this grid, as parameters or data differ");
  mention(reuse.own.outdated,
          fmt::format("stale, as code changed ({})", fmt::join(reuse.changed_code, ", ")));
  mention(reuse.own.incomplete, "stale, as more is now recorded");
  mention(reuse.own.remeasured,
          reuse.changed_code.empty()
              ? "stale, as a monitor or metric now has other arguments or rows"
              : fmt::format("stale, as code changed ({})", fmt::join(reuse.changed_code, ", ")));
  mention(reuse.own.narrowed, "reused with fewer records");
  for (const store::ReuseCounts* counts : {&reuse.own, &reuse.others}) {
    mention(counts->damaged, "damaged, and not reused");
    text += counts->damaged == 0 ? "" : describe_damage(*counts);
  }
  if (const std::size_t reused = reuse.index.distinct_runs() - reuse.to_train.size(); reused > 0) {
    text += fmt::format("{} reused, {} to train\n", count_text(reused, "run"),
                        count_text(reuse.to_train.size(), "run"));
  }
  return text;
}

}  // namespace trellis::runner
