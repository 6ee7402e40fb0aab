#include <algorithm>

#include <fmt/format.h>

#include "check/checks.hpp"

namespace trellis::check {

Finding check_effect(const TestBench& bench) {
  const Record with = bench.trial()->train({0})[0];
  const Record without = bench.trial({bench.key() + "=none"})->train({0})[0];
  if (with.weights == without.weights) {
    return {Verdict::broken,
            fmt::format("the weights are those of training without it; if its defaults switch it "
                        "off, check a call such as '{}(0.1)'",
                        bench.candidate().plugin->name)};
  }
  return {Verdict::holds, "it changes the weights"};
}

Finding check_rules(const TestBench& bench) {
  for (const auto& file : shipped_experiments("checks/transforms")) {
    const auto trial = TestBench(file, bench.candidate(), bench.registry(), bench.choice()).trial();
    const std::vector<Record> records = trial->train();
    for (std::size_t run = 0; run < records.size(); ++run) {
      if (const std::string mishap = first_mishap({records[run]}); !mishap.empty()) {
        const Settings settings = trial->grid.settings(trial->grid.cell_of(run));
        return {Verdict::broken,
                fmt::format("around {}, on the network {}, {}", settings.text("optimizer.type"),
                            settings.text("model.layers"), mishap)};
      }
    }
  }
  return {Verdict::holds, "finite around other rules, with batches and a frozen layer"};
}

}  // namespace trellis::check
