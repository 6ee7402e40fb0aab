#include "cli/support/outcome.hpp"

#include <iostream>

#include <fmt/format.h>

#include "analysis/summary.hpp"
#include "runner/wording.hpp"

namespace trellis::cli {

Exit print_outcome(const runner::RunOutcome& outcome, bool shows_ranking) {
  const auto& [file, digest, varying_keys] = outcome;
  const Results results(file);
  if (shows_ranking) {
    analysis::print_top_settings(results, varying_keys, std::cout);
  }
  std::cout << fmt::format("Results in {}, digest {}\n", file.string(), digest);
  return report_failed_runs(results);
}

Exit report_failed_runs(const Results& results) {
  const auto statuses = results.statuses();
  const std::size_t first = std::ranges::find(statuses, Status::failed) - statuses.begin();
  if (first == statuses.size()) {
    return Exit::done;
  }
  std::cerr << fmt::format("trellis: {} failed; the first is {}: {}\n",
                           runner::count_text(std::ranges::count(statuses, Status::failed), "run"),
                           results.id(first), results.messages()[first]);
  return Exit::failed;
}

}  // namespace trellis::cli
