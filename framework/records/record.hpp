#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <trellis/data.hpp>
#include <trellis/interface/metric.hpp>

namespace trellis {

/// A hash of a run's resolved parameters, seed and data content.
struct RunId {
  std::uint64_t high = 0;
  std::uint64_t low = 0;

  auto operator<=>(const RunId&) const = default;
};

enum class Status : std::uint8_t { finished, converged, stopped, diverged, failed, pruned };
inline constexpr std::array<std::string_view, 6> status_names{"finished", "converged", "stopped",
                                                              "diverged", "failed",    "pruned"};

/// What a run measures. Runs of one cell share it.
struct RecordLayout {
  /// The final values, `epochs` and `seconds` among them.
  std::vector<Metric> metrics;
  /// Recorded along the way; each is also in `metrics`.
  std::vector<std::string> trajectories;
  /// The metric by which settings are ranked.
  std::string ranking;
  /// The ticks at which it records, ascending, if the run goes on to its last.
  std::vector<std::int64_t> epochs;
  /// Whether `outputs` has `weight_history`: the weights at each recorded epoch, in turn.
  bool has_weight_history = false;
  /// Whether every trajectory value and weight is exactly a float.
  bool is_float32 = false;
  /// What a tick is: `epochs` or `steps`. The metric of that name says where a run ended.
  std::string unit = "epochs";
  /// Sorted: each monitor's and metric's call with its fingerprint, and `measure_rows`. They are in
  /// no run's code, so that a change makes only the records that depend on it stale.
  std::vector<std::string> sources;

  bool operator==(const RecordLayout&) const = default;
};

/// All that a run leaves behind.
struct Record {
  RunId id;
  /// A hash of the fingerprints of the engine and of the plugins that made it.
  std::uint64_t code = 0;
  Status status = Status::finished;
  std::string message;
  std::shared_ptr<const RecordLayout> layout;
  /// In the order of `layout->metrics`; NaN where a failed run has none.
  std::vector<double> metrics;
  /// [recorded epoch][trajectory], for the first epochs of `layout->epochs`, as far as it got.
  std::vector<double> trajectories;
  std::vector<double> weights;
  std::vector<Output> outputs;
};

/// An unfinished run between two steps. Going on from it gives the bits of an unbroken run.
struct Checkpoint {
  /// Its id, code and layout, and what it has recorded so far.
  Record record;
  /// The steps done, over all epochs.
  std::int64_t step = 0;
  double seconds = 0;
  double training_seconds = 0;
  /// Only the engine reads it.
  std::vector<double> state;
};

}  // namespace trellis
