#pragma once

#include <atomic>
#include <chrono>
#include <thread>

namespace trellis::cli {

/// While it lives it shows how far training is, on standard error: a bar on a terminal, and a
/// plain line now and then elsewhere.
class Progress {
 public:
  Progress(std::size_t runs, double cost);
  ~Progress();

  std::atomic<std::size_t> runs_done = 0;
  std::atomic<double> cost_done = 0;

 private:
  using Clock = std::chrono::steady_clock;

  void show();

  std::size_t runs_;
  double cost_;
  bool is_terminal_;
  Clock::time_point start_ = Clock::now();
  Clock::duration next_line_ = std::chrono::seconds(2);
  /// The pace is taken from the first sight of progress on, as checkpoints make it start with a
  /// jump.
  Clock::duration first_sight_{};
  double first_share_ = 0;
  std::jthread thread_;
};

}  // namespace trellis::cli
