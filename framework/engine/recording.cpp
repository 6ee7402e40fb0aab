#include "engine/recording.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "engine/resources.hpp"

namespace trellis {
namespace {

/// The smallest of 1, 2, 5, 10, 20 ... that gives at most 200 intervals.
std::int64_t automatic_interval(std::int64_t ticks) {
  for (std::int64_t power = 1;; power *= 10) {
    for (const std::int64_t digit : {1, 2, 5}) {
      if (ticks <= 200 * digit * power) {
        return digit * power;
      }
    }
  }
}

Words sources_of(const Instruments& instruments, const Registry& registry) {
  Words sources{fmt::format("measure_rows={}", instruments.measure_rows)};
  instruments.for_each_call([&](const InstrumentCall& call) {
    sources.push_back(fmt::format("{}={}", instruments.meaning_of(call),
                                  registry.load(call.kind, call.name).fingerprint));
  });
  std::ranges::sort(sources);
  return sources;
}

}  // namespace

std::vector<std::int64_t> recorded_ticks(const Settings& settings, std::int64_t last) {
  std::vector<std::int64_t> ticks{0};
  const bool is_automatic = settings.is("train.record_every", "auto");
  for (const double tick : settings.numbers("train.record_at")) {
    if (tick < 0) {
      throw InputError("train.record_at", "an epoch or a step cannot be negative");
    }
    ticks.push_back(std::llround(std::min(tick, static_cast<double>(last))));
  }
  if (!is_automatic || !settings.has("train.record_at")) {
    const std::int64_t interval =
        is_automatic ? automatic_interval(last) : settings.integer("train.record_every");
    if (static_cast<std::size_t>(last / interval) > most_recorded_ticks) {
      throw InputError("train.record_every",
                       fmt::format("a run would record {} times, and the limit is {}",
                                   last / interval, most_recorded_ticks));
    }
    ticks.reserve(ticks.size() + last / interval + 1);
    for (std::int64_t tick = interval; tick < last; tick += interval) {
      ticks.push_back(tick);
    }
  }
  ticks.push_back(last);
  if (!std::ranges::is_sorted(ticks)) {
    std::ranges::sort(ticks);
  }
  ticks.erase(std::unique(ticks.begin(), ticks.end()), ticks.end());
  return ticks;
}

RecordLayout layout_of(const Method& method, std::vector<std::int64_t> ticks,
                       const Registry& registry) {
  RecordLayout layout{
      .metrics = method.metrics(),
      .ranking = method.ranking(),
      .epochs = std::move(ticks),
      .has_weight_history = method.instruments.any_monitor(&MonitorPlan::is_weight_history),
      .is_float32 = method.real_bytes == sizeof(float),
      .unit = method.unit(),
      .sources = sources_of(method.instruments, registry)};
  for (const Metric& metric : layout.metrics) {
    if (metric.has_trajectory) {
      layout.trajectories.push_back(metric.name);
    }
  }
  const double history_bytes =
      static_cast<double>(layout.epochs.size()) * method.model.weights * sizeof(double);
  if (layout.has_weight_history && history_bytes > memory_limit() / 4) {
    throw InputError(
        "train.record",
        fmt::format("{} records of the weights take {:.3g} GB a run; record less often",
                    layout.epochs.size(), history_bytes / 1e9));
  }
  return layout;
}

}  // namespace trellis
