#pragma once

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

#include <trellis/interface/monitor.hpp>
#include <trellis/interface/optimizer.hpp>
#include <trellis/interface/scoring.hpp>

namespace trellis {

/// A call of a metric or of a monitor.
struct InstrumentCall {
  Kind kind{};
  std::string name;
  std::string text;
  /// The key that asks for it, if any does.
  std::string key;
  const Plugin* plugin = nullptr;
  Settings arguments;
  /// Whether every run has it where it applies.
  bool is_standard = false;

  [[nodiscard]] const MetricPlugin& metric() const {
    return static_cast<const MetricPlugin&>(*plugin);
  }
  [[nodiscard]] const MonitorPlugin& monitor() const {
    return static_cast<const MonitorPlugin&>(*plugin);
  }
  /// Whether its values depend on `dataset.positive`.
  [[nodiscard]] bool takes_positive() const {
    return kind == Kind::metric && metric().judges != Judges::numbers && !metric().sums_rows;
  }
  [[nodiscard]] InputError refusal(std::string_view reason) const;
};

struct PlannedMonitor : InstrumentCall {
  MonitorPlan plan;
};

/// What the engine measures of a run, beside the model's and the optimizer's own metrics.
struct Instruments {
  /// Reads the keys. `rarer_class` is the positive one, unless `dataset.positive` names another.
  Instruments(const Problem& problem, std::size_t rarer_class);

  /// Finds the calls that apply to this model, optimizer and data.
  void plan(const Problem& problem, const ModelPlan& model, const OptimizerPlan& optimizer);
  /// Adds the calls of `other`, which are for the same runs.
  void merge(const Instruments& other);

  /// A metric for each split that has rows, split by split; and then the monitors' numbers.
  [[nodiscard]] std::vector<Metric> measured(const SplitSizes& sizes) const;
  /// The call that measures the metric `name`, or null.
  [[nodiscard]] const InstrumentCall* source_of(std::string_view name) const;
  /// A text that is equal where the same is measured.
  [[nodiscard]] std::string signature() const;
  /// `call` with all else that its values depend on, but for its code.
  [[nodiscard]] std::string meaning_of(const InstrumentCall& call) const;

  /// Visits those that apply.
  void for_each_call(const auto& visit) const {
    std::ranges::for_each(metrics, visit);
    std::ranges::for_each(monitors, visit);
  }
  [[nodiscard]] bool any_monitor(bool MonitorPlan::*flag) const;
  /// The number of steps whose batch losses a run keeps.
  [[nodiscard]] std::size_t batch_losses() const;

  std::vector<InstrumentCall> metrics;
  std::vector<PlannedMonitor> monitors;
  /// The calls that do not apply here, each with the reason. They may apply to other cells.
  std::vector<std::pair<InstrumentCall, std::string>> left_out;
  /// The most rows of a split that its trajectories are measured on; 0 is all.
  std::size_t measure_rows = 0;
  /// Set if there are two classes.
  std::optional<std::size_t> positive;
  std::string positive_name;

 private:
  void ask_for(InstrumentCall call);
  void ask_for_watched(const Problem& problem, const ModelPlan& model,
                       const OptimizerPlan& optimizer);

  std::vector<InstrumentCall> asked_for_;
};

}  // namespace trellis
