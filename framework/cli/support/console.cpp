#include "cli/support/console.hpp"

#include <signal.h>
#include <sys/ioctl.h>
#include <sys/time.h>
#include <unistd.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>

#include <fmt/format.h>

#include "cli/support/command.hpp"
#include "cli/support/crash_report.hpp"
#include "runner/wording.hpp"

namespace trellis::cli {
namespace {

using namespace std::chrono_literals;

std::atomic<bool> is_training = false;
std::atomic<bool> was_interrupted = false;

[[noreturn]] void exit_interrupted() {
  constexpr std::string_view advice =
      "\ntrellis: interrupted. Finished runs are kept; run the same command again to resume.\n";
  [[maybe_unused]] const auto written = ::write(STDERR_FILENO, advice.data(), advice.size());
  ::_exit(static_cast<int>(Exit::interrupted));
}

void on_interruption(int signal) {
  const bool is_repeated = was_interrupted.exchange(true);
  if (!is_training || signal == SIGALRM) {
    exit_interrupted();
  }
  // `timeout` and Slurm may signal twice, so a second signal does not cut the period short.
  if (!is_repeated) {
    const itimerval deadline{.it_value = {.tv_sec = 1, .tv_usec = 700'000}};
    ::setitimer(ITIMER_REAL, &deadline, nullptr);
  }
}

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

/// Progress is a bar on a terminal, and a plain line now and then elsewhere. A program that shows
/// it in its own way asks for every line.
class Console final : public runner::Listener {
 public:
  void note(const std::string& lines) override { fmt::print(stderr, "{}", lines); }
  void before_run() override { CrashReport::prepare_thread(); }

  void around_training(const Plan& plan, const std::function<void()>& train) override {
    const CrashReport crash_report(plan);
    start_ = Clock::now();
    is_training = true;
    try {
      train();
    } catch (...) {
      end_training();
      throw;
    }
    end_training();
  }

  void progress(std::size_t runs_done, std::size_t runs, double share) override {
    const auto elapsed = Clock::now() - start_;
    auto words =
        fmt::format("{:3.0f}%  {} of {}", std::floor(100 * share), runs_done, counted(runs, "run"));
    if (first_share_ == 0) {
      first_share_ = share;
      first_sight_ = elapsed;
    } else if (share > first_share_) {
      const auto left = (elapsed - first_sight_) * (1 - share) / (share - first_share_);
      words += left < 10s ? fmt::format(", {:.0f} s left", std::ceil(left / 1s))
                          : fmt::format(", {} left", runner::duration_text(left));
    }
    if (is_for_program_) {
      fmt::print(stderr, "progress {:.4f} {}\n", share, words);
    } else if (is_terminal_) {
      std::fputs(("\r" + fit_to_terminal(words, share) + "\033[K").c_str(), stderr);
    } else if (elapsed >= next_line_) {
      std::fputs((words + "\n").c_str(), stderr);
      next_line_ = elapsed + std::min<Clock::duration>(elapsed, 1min);
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  void end_training() const {
    std::fputs(is_terminal_ ? "\r\033[K" : "", stderr);
    is_training = false;
    if (was_interrupted) {
      exit_interrupted();
    }
  }

  bool is_for_program_ = std::getenv("TRELLIS_PROGRESS_LINES") != nullptr;
  bool is_terminal_ = ::isatty(STDERR_FILENO) != 0;
  Clock::time_point start_;
  Clock::duration next_line_ = 2s;
  /// The pace counts from the first sight of progress, as checkpoints make it start with a jump.
  Clock::duration first_sight_{};
  double first_share_ = 0;
};

}  // namespace

void exit_on_interruption() {
  struct sigaction action {};
  action.sa_handler = on_interruption;
  action.sa_flags = SA_RESTART;
  for (const int signal : {SIGINT, SIGTERM, SIGALRM}) {
    ::sigaction(signal, &action, nullptr);
  }
  // A file past `ulimit -f` is then a failed write, with a message.
  ::signal(SIGXFSZ, SIG_IGN);
}

void attach_console(runner::Options& options) {
  options.listener = std::make_shared<Console>();
  options.cancelled = &was_interrupted;
}

}  // namespace trellis::cli
