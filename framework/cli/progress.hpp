#pragma once

#include <atomic>
#include <chrono>
#include <string>
#include <thread>

namespace trellis::cli {

/// As "0.42 s", "17 s", "3 min 5 s" or "2 h 10 min".
std::string duration_text(std::chrono::duration<double> duration);

/// While it lives it shows how far training is, on standard error: a bar on a terminal, and a
/// plain line now and then elsewhere.
class Progress {
 public:
  Progress(std::size_t runs, double cost);

  std::atomic<std::size_t> runs_done = 0;
  std::atomic<double> cost_done = 0;

 private:
  void show_until(const std::stop_token& stop) const;

  std::size_t runs_;
  double cost_;
  std::jthread thread_;
};

}  // namespace trellis::cli
