#include "cli/progress.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <condition_variable>
#include <cstdio>
#include <optional>

#include <fmt/core.h>

namespace trellis::cli {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

/// A line that wrapped could not be drawn over.
std::string fit_to_terminal(const std::string& words, double share) {
  winsize size{};
  ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
  const std::size_t columns = size.ws_col > 1 ? size.ws_col - 1 : 79;
  constexpr std::size_t length = 24;
  const auto filled = static_cast<std::size_t>(share * length);
  const auto bar = fmt::format("[{:<{}}] ", std::string(filled, '#'), length);
  return (bar.size() + words.size() <= columns ? bar + words : words).substr(0, columns);
}

}  // namespace

std::string duration_text(std::chrono::duration<double> duration) {
  const auto seconds = std::llround(duration.count());
  if (duration < 10s) {
    return fmt::format("{:.2f} s", duration.count());
  }
  if (seconds < 60) {
    return fmt::format("{} s", seconds);
  }
  return seconds < 3600 ? fmt::format("{} min {} s", seconds / 60, seconds % 60)
                        : fmt::format("{} h {} min", seconds / 3600, seconds / 60 % 60);
}

Progress::Progress(std::size_t runs, double cost)
    : runs_(runs),
      cost_(cost),
      thread_([this](const std::stop_token& stop) { show_until(stop); }) {}

void Progress::show_until(const std::stop_token& stop) const {
  const bool is_terminal = ::isatty(STDERR_FILENO) != 0;
  std::chrono::milliseconds interval = is_terminal ? 200ms : 2s;
  std::condition_variable_any never;
  std::mutex mutex;
  std::unique_lock lock(mutex);
  // The pace is taken from the first sight of progress on, as checkpoints make it start with a
  // jump.
  std::optional<std::pair<Clock::time_point, double>> first;
  while (!never.wait_for(lock, stop, interval, [&] { return stop.stop_requested(); })) {
    const double share = cost_ > 0 ? std::clamp(cost_done / cost_, 0.0, 1.0) : 0;
    auto words =
        fmt::format("{:3.0f}%  {} of {} runs", std::floor(100 * share), runs_done.load(), runs_);
    if (first && share > first->second) {
      const auto left = (Clock::now() - first->first) * (1 - share) / (share - first->second);
      words += left < 10s ? fmt::format(", {:.0f} s left", std::ceil(left / 1s))
                          : fmt::format(", {} left", duration_text(left));
    } else if (!first && share > 0) {
      first = {Clock::now(), share};
    }
    if (is_terminal) {
      std::fputs(("\r" + fit_to_terminal(words, share) + "\033[K").c_str(), stderr);
    } else {
      std::fputs((words + "\n").c_str(), stderr);
      interval = std::min<std::chrono::milliseconds>(2 * interval, 1min);
    }
  }
  if (is_terminal) {
    std::fputs("\r\033[K", stderr);
  }
}

}  // namespace trellis::cli
