// The norm of the weights, with one of the slips that `trellis check` must find.
#include <cfenv>

#include <trellis/monitor.hpp>

using namespace trellis;

struct FaultyMonitor {
  static inline const std::tuple parameters{
      Choice{"slip",
             {"none", "remembers", "counts", "nan", "undeclared", "rounding"},
             "What it does wrong"}};

  double operator()(MonitoredRun& run, const std::string& slip) const {
    static double latest = 0;
    static int calls = 0;
    const double size = norm(run.weights());
    if (slip == "rounding") {
      std::fesetround(FE_UPWARD);
    }
    return slip == "remembers"    ? size - std::exchange(latest, size)
           : slip == "counts"     ? size / ++calls
           : slip == "nan"        ? std::sqrt(-size)
           : slip == "undeclared" ? norm(run.update())
                                  : size;
  }
};
TRELLIS_MONITOR(FaultyMonitor, "faulty_monitor")
