#pragma once

#include <ctime>

namespace trellis {

/// The CPU time that other threads have spent on parts of this thread's work.
inline constinit thread_local double delegated_seconds = 0;

/// The CPU time of this thread's work so far, wherever it was done.
inline double cpu_seconds() {
  timespec own{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &own);
  return static_cast<double>(own.tv_sec) + 1e-9 * own.tv_nsec + delegated_seconds;
}

}  // namespace trellis
