#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "engine/plan.hpp"
#include "records/record.hpp"

namespace trellis {

/// Worker threads call the functions, several at once. If one throws, `train` stops and rethrows.
struct Training {
  /// 0 is every core that this process may use.
  std::size_t threads = 0;
  /// Takes runs as they end. It may block, which holds that worker back.
  std::function<void(std::vector<Record>)> finished;

  /// Optional: takes unfinished runs once per `checkpoint_interval`, and when cancelled.
  std::function<void(std::vector<Checkpoint>)> checkpointed;
  std::chrono::duration<double> checkpoint_interval{60};
  /// Optional: the checkpoint to go on from. One with another code or layout is passed over, as
  /// is one that has reached `prune_at`.
  std::function<std::optional<Checkpoint>(const RunId&)> resume;

  /// Optional: the epoch or step at which a run that has not ended is `pruned`; 0 for none.
  std::function<std::int64_t(std::size_t run)> prune_at;
  /// Optional: takes the checkpoints from which such runs could go on.
  std::function<void(std::vector<Checkpoint>)> paused;

  /// Optional: once it is true, `train` returns within a fraction of a second.
  const std::atomic<bool>* cancelled = nullptr;
  /// Optional: grows to the sum of the runs' `CellPlan::cost` as work is done.
  std::atomic<double>* cost_done = nullptr;
};

/// Trains `runs`, which are indices into the plan's grid with distinct ids.
void train(const Plan& plan, std::span<const std::size_t> runs, const Training& training);

/// The runs that the calling thread is training. Safe to call in a signal handler.
std::span<const std::size_t> runs_in_service() noexcept;

}  // namespace trellis
