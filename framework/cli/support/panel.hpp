#pragma once

#include "cli/support/reading.hpp"
#include "runner/prediction.hpp"

namespace trellis::cli {

/// The run that `--run` names, or else the best setting by `--where` and `--metric`.
inline runner::Panel chosen_panel(const Arguments& arguments, const Results& results) {
  if (!arguments.has("run") || arguments.get("run") == "best") {
    return runner::best_setting(results, query_of(arguments, results, arguments.get("metric")));
  }
  if (arguments.has("where") || arguments.has("metric")) {
    throw InputError("--where and --metric choose the best setting, and do not go with a run's id");
  }
  return runner::one_run(results, arguments.get("run"));
}

}  // namespace trellis::cli
