#include "check/instrument_checks.hpp"

#include <algorithm>
#include <cmath>
#include <ctime>

#include <fmt/format.h>

#include "check/difference.hpp"
#include "check/layer_calls.hpp"
#include "engine/method.hpp"

namespace trellis::check {
namespace {

constexpr const char* few_seeds = "experiment.seeds=1..4";

/// Between the runs of two experiments, in all that both record.
std::optional<std::string> difference_between(const Trial& first, const Trial& second) {
  const std::vector<Record> before = first.train();
  const std::vector<Record> after = second.train();
  for (std::size_t run = 0; run < before.size(); ++run) {
    if (auto difference = first_difference(before[run], after.at(run))) {
      return difference;
    }
  }
  return std::nullopt;
}

double least_cpu_seconds(const Trial& trial) {
  double least = Range::unbounded;
  for (int turn = 0; turn < 3; ++turn) {
    const std::clock_t start = std::clock();
    std::ignore = trial.train();
    least = std::min(least, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
  }
  return least;
}

}  // namespace

std::vector<TestBench> instrument_benches(const Candidate& candidate, const Registry& registry) {
  std::vector<TestBench> benches;
  std::string refusal;
  for (const auto& file : shipped_experiments("checks/instruments")) {
    for (const std::string& call : trial_calls(candidate)) {
      try {
        benches.emplace_back(file, candidate, registry, call);
        break;
      } catch (const InputError& error) {
        refusal = refusal.empty() ? error.what() : refusal;
      }
    }
    if (!benches.empty() && candidate.plugin->kind == Kind::monitor) {
      break;
    }
  }
  if (benches.empty()) {
    throw InputError(fmt::format(
        "no shipped experiment accepts {0}; give it arguments, as in '{0}(4)', or change the "
        "experiment with --set SECTION.KEY=VALUE\n{1}",
        candidate.plugin->name, refusal));
  }
  return benches;
}

Finding check_values(const TestBench& bench) {
  std::string example = "finite";
  for (const auto& [precision, trial, records] : bench.full_packs()) {
    const std::vector<Metric>& metrics = records[0].layout->metrics;
    for (std::size_t index = 0; index < metrics.size(); ++index) {
      const Metric& metric = metrics[index];
      if (metric.quantity != bench.candidate().plugin->name ||
          metric.split.value_or(Split::train) != Split::train) {
        continue;
      }
      for (const Record& record : records) {
        const double value = record.metrics[index];
        if (record.status != Status::failed && !std::isfinite(value)) {
          return {Verdict::broken,
                  fmt::format("in {}, a run ends with {} = {}", precision, metric.name, value)};
        }
      }
      example = fmt::format("finite, such as {} = {:.4g}", metric.name, records[0].metrics[index]);
    }
  }
  return {Verdict::holds, example};
}

Finding check_neutrality(const TestBench& bench) {
  const auto without = bench.trial({few_seeds, bench.key() + "=none"});
  if (const auto difference = difference_between(*without, *bench.trial({few_seeds}))) {
    return {Verdict::broken, "it changes the run: " + *difference};
  }
  return {Verdict::holds, "runs have the same bits without it"};
}

Finding check_records(const TestBench& bench) {
  if (const auto difference =
          difference_between(*bench.trial({few_seeds, "train.record_every=1"}),
                             *bench.trial({few_seeds, "train.record_every=5"}))) {
    return {Verdict::broken,
            fmt::format("with fewer records, {}; it must keep nothing between calls", *difference)};
  }
  return {Verdict::holds, "the same values whichever epochs are recorded"};
}

Finding measure_record_cost(const TestBench& bench) {
  constexpr int epochs = 20;
  const Words often{fmt::format("experiment.seeds=1..{}", most_lanes / 4),
                    fmt::format("train.epochs={}", epochs), "train.record_every=1"};
  const double own = least_cpu_seconds(*bench.trial(often));
  const double rival = least_cpu_seconds(*bench.rival_trial(often));
  return {Verdict::measured,
          fmt::format("recording it every epoch takes {:.2f} times as long as with {}", own / rival,
                      bench.rival())};
}

}  // namespace trellis::check
