#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>

namespace trellis {

/// A thread that calls `tick` after every `interval`, until it is destroyed.
inline std::jthread start_ticker(std::chrono::milliseconds interval, auto tick) {
  return std::jthread([interval, tick = std::move(tick)](const std::stop_token& stop) mutable {
    std::condition_variable_any never;
    std::mutex mutex;
    std::unique_lock lock(mutex);
    while (!never.wait_for(lock, stop, interval, [&] { return stop.stop_requested(); })) {
      tick();
    }
  });
}

}  // namespace trellis
