#pragma once

#include <atomic>

namespace trellis::cli {

/// From now on Ctrl-C and SIGTERM end the process at once, with status 130 and a word on how to
/// go on. The store is safe at any moment, so nothing needs unwinding.
void exit_on_interruption();

/// While it lives, a signal first gives training a moment to save checkpoints. If one came, the
/// process ends when it does.
class GracePeriod {
 public:
  GracePeriod();
  GracePeriod(const GracePeriod&) = delete;
  GracePeriod& operator=(const GracePeriod&) = delete;
  ~GracePeriod();

  [[nodiscard]] static const std::atomic<bool>& has_begun();
};

}  // namespace trellis::cli
