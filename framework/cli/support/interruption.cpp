#include "cli/support/interruption.hpp"

#include <signal.h>
#include <sys/time.h>
#include <unistd.h>

#include <string_view>

#include "cli/support/command.hpp"

namespace trellis::cli {
namespace {

std::atomic<bool> is_training = false;
std::atomic<bool> was_interrupted = false;

[[noreturn]] void exit_interrupted() {
  constexpr std::string_view advice =
      "\ntrellis: interrupted. Finished runs are kept; run the same command again to go on.\n";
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

GracePeriod::GracePeriod() { is_training = true; }

GracePeriod::~GracePeriod() {
  is_training = false;
  if (was_interrupted) {
    exit_interrupted();
  }
}

const std::atomic<bool>& GracePeriod::has_begun() { return was_interrupted; }

}  // namespace trellis::cli
