#include "cli/support/progress.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>

#include <fmt/format.h>

#include "cli/support/wording.hpp"
#include "store/ticker.hpp"

namespace trellis::cli {
namespace {

using namespace std::chrono_literals;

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

Progress::Progress(std::size_t runs, double cost)
    : runs_(runs),
      cost_(cost),
      is_terminal_(::isatty(STDERR_FILENO) != 0),
      thread_(start_ticker(200ms, [this] { show(); })) {}

Progress::~Progress() {
  thread_ = {};
  if (is_terminal_) {
    std::fputs("\r\033[K", stderr);
  }
}

void Progress::show() {
  const auto elapsed = Clock::now() - start_;
  const double share = cost_ > 0 ? std::clamp(cost_done / cost_, 0.0, 1.0) : 0;
  auto words =
      fmt::format("{:3.0f}%  {} of {} runs", std::floor(100 * share), runs_done.load(), runs_);
  if (first_share_ == 0) {
    first_share_ = share;
    first_sight_ = elapsed;
  } else if (share > first_share_) {
    const auto left = (elapsed - first_sight_) * (1 - share) / (share - first_share_);
    words += left < 10s ? fmt::format(", {:.0f} s left", std::ceil(left / 1s))
                        : fmt::format(", {} left", duration_text(left));
  }
  if (is_terminal_) {
    std::fputs(("\r" + fit_to_terminal(words, share) + "\033[K").c_str(), stderr);
  } else if (elapsed >= next_line_) {
    std::fputs((words + "\n").c_str(), stderr);
    next_line_ = elapsed + std::min<Clock::duration>(elapsed, 1min);
  }
}

}  // namespace trellis::cli
