// Whole runs on one thread, without storing them: each file in grids/, in both precisions.
#include <numeric>
#include <set>

#include <benchmark/benchmark.h>

#include "engine/train.hpp"

namespace trellis {
namespace {

void train_grid(benchmark::State& state, const std::filesystem::path& file,
                const std::string& precision) {
  const Registry registry;
  const DataCache data(registry);
  const Grid grid =
      expand(read_experiment(file, {"experiment.precision=" + precision}), registry, data);
  const Plan plan(grid, registry, data);
  std::vector<std::size_t> runs(grid.runs());
  std::iota(runs.begin(), runs.end(), 0);

  double epochs = 0;
  const auto count_epochs = [&](const std::vector<Record>& records) {
    for (const Record& record : records) {
      if (record.status == Status::failed) {
        throw std::runtime_error(record.message);
      }
      const std::vector<Metric>& metrics = record.layout->metrics;
      epochs +=
          record.metrics[std::ranges::find(metrics, "epochs", &Metric::name) - metrics.begin()];
    }
  };
  for ([[maybe_unused]] auto iteration : state) {
    train(plan, runs, {.threads = 1, .finished = count_epochs});
  }
  using benchmark::Counter;
  state.counters["run"] = {static_cast<double>(runs.size()),
                           Counter::kIsIterationInvariantRate | Counter::kInvert};
  state.counters["epoch"] = {epochs, Counter::kIsRate | Counter::kInvert};
}

const bool has_grids = [] {
  const std::filesystem::directory_iterator folder(TRELLIS_GRIDS);
  for (const auto& file : std::set<std::filesystem::path>(begin(folder), end(folder))) {
    for (const std::string precision : {"float32", "float64"}) {
      const std::string name = "grid/" + file.stem().string() + "/" + precision;
      benchmark::RegisterBenchmark(name.c_str(), train_grid, file, precision)
          ->Unit(benchmark::kMillisecond);
    }
  }
  return true;
}();

}  // namespace
}  // namespace trellis
