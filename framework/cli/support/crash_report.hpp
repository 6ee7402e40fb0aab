#pragma once

#include "engine/plan.hpp"

namespace trellis::cli {

/// While it lives, a crash ends the process with status 1 and names the plugin that was running
/// and the runs that it was serving. At most one may live.
class CrashReport {
 public:
  explicit CrashReport(const Plan& plan);
  CrashReport(const CrashReport&) = delete;
  CrashReport& operator=(const CrashReport&) = delete;
  ~CrashReport();

  /// Lets the calling thread report even that its stack overflowed.
  static void prepare_thread();
};

}  // namespace trellis::cli
