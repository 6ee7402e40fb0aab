#include <algorithm>
#include <cmath>
#include <ctime>
#include <limits>
#include <optional>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <trellis/interface/pack.hpp>

#include "check/checks.hpp"
#include "check/difference.hpp"
#include "engine/method.hpp"
#include "records/coverage.hpp"

namespace trellis::check {
namespace {

bool agree(const Record& first, const Record& second) { return !first_difference(first, second); }

double median_of(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

/// How far the first trajectories of two runs part in their first records, relative to their size.
double early_gap(const Record& first, const Record& second) {
  constexpr std::size_t records = 4;
  const std::size_t stride = first.layout->trajectories.size();
  const std::size_t end =
      std::min({records * stride, first.trajectories.size(), second.trajectories.size()});
  double gap = 0;
  double size = std::numeric_limits<double>::min();
  for (std::size_t at = 0; at < end; at += stride) {
    const double difference = std::abs(first.trajectories[at] - second.trajectories[at]);
    gap = std::max(gap, std::isnan(difference) ? Range::unbounded : difference);
    size = std::max(size, std::abs(first.trajectories[at]));
  }
  return gap / size;
}

/// CPU time, which other programs disturb less than they do the clock.
double nanoseconds_an_epoch(const Trial& trial) {
  const std::clock_t start = std::clock();
  const auto records = trial.train();
  const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
  double epochs = 0;
  for (const Record& record : records) {
    epochs += std::max(1.0, final_value(record, "epochs"));
  }
  return seconds * 1e9 / epochs;
}

}  // namespace

std::string first_mishap(const std::vector<Record>& records) {
  for (const Record& record : records) {
    if (record.status == Status::failed || record.status == Status::diverged) {
      return fmt::format("a run {}: {}", status_names[static_cast<std::size_t>(record.status)],
                         record.message);
    }
  }
  return "";
}

Finding check_training(const TestBench& bench) {
  std::vector<double> scores;
  const std::string& ranking = bench.full_packs()[0].records[0].layout->ranking;
  for (const auto& [precision, trial, records] : bench.full_packs()) {
    if (const std::string mishap = first_mishap(records); !mishap.empty()) {
      return {Verdict::broken, fmt::format("in {}, {}", precision, mishap)};
    }
    for (const Record& record : records) {
      if (const double score = final_value(record, ranking); !std::isnan(score)) {
        scores.push_back(score);
      }
    }
  }
  const std::string score =
      scores.empty() ? "" : fmt::format(", to a median {} of {:.3g}", ranking, median_of(scores));
  return {Verdict::holds, fmt::format("as {} of {}.ini{}", bench.key(), bench.name(), score)};
}

Finding check_extreme_training(const TestBench& bench) {
  Words survived;
  for (const auto& file : shipped_experiments("checks/extreme")) {
    std::optional<TestBench> extreme;
    try {
      const bool is_called = bench.candidate().plugin->kind == Kind::transform;
      extreme.emplace(file, bench.candidate(), bench.registry(), is_called ? bench.choice() : "");
    } catch (const InputError&) {
      continue;
    }
    for (const std::string_view precision : precisions) {
      const auto trial = extreme->trial({fmt::format("experiment.precision={}", precision)});
      if (const std::string mishap = first_mishap(trial->train()); !mishap.empty()) {
        return {Verdict::broken, fmt::format("{}, {}: {}", extreme->name(), precision, mishap)};
      }
    }
    survived.push_back(extreme->name());
  }
  if (survived.empty()) {
    return {Verdict::skipped, "no extreme experiment accepts it"};
  }
  return {Verdict::holds, fmt::format("finite with {}", fmt::join(survived, " and "))};
}

Finding check_extreme_layer_inputs(const TestBench& bench) {
  for (const char* size : {"0", "1000"}) {
    for (const std::string_view precision : precisions) {
      const auto trial = bench.trial({fmt::format("experiment.precision={}", precision),
                                      fmt::format("variables.gain={}", size), "train.epochs=3"});
      if (const std::string mishap = first_mishap(trial->train()); !mishap.empty()) {
        return {Verdict::broken, fmt::format("of size {}, in {}, {}", size, precision, mishap)};
      }
    }
  }
  return {Verdict::holds, "finite with inputs of 0, and of about 1000"};
}

Finding check_reach(const TestBench& bench) {
  const auto trial = bench.trial({"experiment.precision=float64"});
  if (!trial->grid.settings(0).has("train.batch")) {
    return {Verdict::skipped, "it is no gradient rule"};
  }
  const Record last = trial->train({0})[0];
  const Record first =
      bench.trial({"experiment.precision=float64", "train.epochs=0"})->train({0})[0];
  for (const WeightTensor& tensor : trial->plan.cells()[0].outline->tensors) {
    for (std::size_t at = tensor.offset; at < tensor.offset + tensor.size; ++at) {
      if (at < last.weights.size() && last.weights[at] == first.weights.at(at)) {
        return {Verdict::broken, fmt::format("a weight of {} never moves", tensor.name)};
      }
    }
  }
  return {Verdict::holds, "it moves every weight"};
}

Finding check_reset(const TestBench& bench) {
  for (const FullPack& full_pack : bench.full_packs()) {
    if (!std::ranges::equal(full_pack.records, full_pack.trial->train(), agree)) {
      return {Verdict::broken,
              "the same runs gave other bits the second time; is there a static variable, or a "
              "random number that does not come from the run's seed?"};
    }
  }
  return {Verdict::holds, "the same bits a second time"};
}

Finding check_lanes(const TestBench& bench) {
  constexpr std::size_t stride = 7;  // odd, so that it meets every place in a vector
  for (const auto& [precision, trial, together] : bench.full_packs()) {
    for (std::size_t run = 0; run < together.size(); run += stride) {
      if (!agree(together[run], trial->train({run})[0])) {
        return {Verdict::broken,
                fmt::format("in {}, seed {} has other bits alone than among {} runs: numbers leak "
                            "between lanes, or a sum's order depends on the pack",
                            precision, trial->grid.seed_of(run), together.size())};
      }
    }
  }
  return {Verdict::holds, "the same bits alone as in a pack"};
}

Finding check_checkpoints(const TestBench& bench) {
  const auto& trial = bench.full_packs()[0].trial;
  std::map<RunId, Checkpoint> earliest;
  Training saving{.checkpoint_interval = std::chrono::seconds(0)};
  saving.checkpointed = [&](std::vector<Checkpoint>&& checkpoints) {
    for (Checkpoint& checkpoint : checkpoints) {
      earliest.try_emplace(checkpoint.record.id, std::move(checkpoint));
    }
  };
  const auto unbroken = trial->train({}, saving);
  if (earliest.empty()) {
    return {Verdict::skipped, "its runs end before their first checkpoint"};
  }
  const Training resuming{.resume = [&](const RunId& id) {
    return earliest.contains(id) ? std::optional(earliest.at(id)) : std::nullopt;
  }};
  if (!std::ranges::equal(unbroken, trial->train({}, resuming), agree)) {
    return {Verdict::broken,
            "a resumed run has other bits; all that passes from epoch to epoch belongs in the "
            "state that the engine owns"};
  }
  return {Verdict::holds, "the same bits when resumed"};
}

Finding check_precisions(const TestBench& bench) {
  // Loose, and of the median: a comparison that falls the other way sends a run elsewhere.
  constexpr double tolerance = 1e-2;
  const auto& doubles = bench.full_packs()[0].records;
  const auto& floats = bench.full_packs()[1].records;
  if (doubles[0].layout->trajectories.empty()) {
    return {Verdict::skipped, "it records no trajectory"};
  }
  std::vector<double> gaps;
  std::ranges::transform(doubles, floats, std::back_inserter(gaps), early_gap);
  const double gap = median_of(gaps);
  return {gap <= tolerance ? Verdict::holds : Verdict::broken,
          fmt::format("the first epochs' {} differs from float64 by {:.1e} of its size",
                      doubles[0].layout->trajectories[0], gap)};
}

Finding measure_speed(const TestBench& bench) {
  Words overrides = bench.epochs_for(0.005, most_lanes, 2000);
  overrides.push_back(fmt::format("experiment.seeds=1..{}", most_lanes));
  overrides.emplace_back("train.record_every=1000000");
  const auto own = bench.trial(overrides);
  const auto rival = bench.rival_trial(overrides);
  double own_time = Range::unbounded;
  double rival_time = Range::unbounded;
  for (int turn = 0; turn < 4; ++turn) {
    own_time = std::min(own_time, nanoseconds_an_epoch(*own));
    rival_time = std::min(rival_time, nanoseconds_an_epoch(*rival));
  }
  return {Verdict::measured,
          fmt::format("{:.0f} ns an epoch of one run, {:.2f} times the {:.0f} ns of {}", own_time,
                      own_time / rival_time, rival_time, bench.rival())};
}

}  // namespace trellis::check
