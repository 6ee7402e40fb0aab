#pragma once

#include <chrono>
#include <memory>
#include <vector>

#include <trellis/interface/offers.hpp>
#include <trellis/interface/optimizer.hpp>

#include "engine/method.hpp"
#include "engine/pack_state.hpp"
#include "engine/recorder.hpp"
#include "engine/run.hpp"

namespace trellis {

using Clock = std::chrono::steady_clock;

/// The one training loop: steps, stop rules, records. Its runs are all at the same step.
template <class T>
class PackTrainer {
 public:
  /// It refers to the runs, `method` and what `problem` points at, which must outlive it.
  PackTrainer(std::vector<Run<T>*> runs, std::size_t width, const Method& method,
              const Problem& problem, const Host& host);

  /// Trains up to step `until`, but returns early once `deadline` has passed.
  void advance(std::int64_t until, Clock::time_point deadline);

  /// The runs that have ended since the last call; their records are complete.
  std::vector<Run<T>*> take_ended() { return std::exchange(ended_, {}); }
  [[nodiscard]] std::vector<Run<T>*> unfinished() const;
  /// Writes each unfinished run's state to its `progress`.
  void save();

  [[nodiscard]] bool has_reached(std::int64_t step) const {
    return active_ == 0 || (is_initialised_ && step_ >= step);
  }
  /// The steps or the whole epochs done, whichever the runs count.
  [[nodiscard]] std::int64_t tick() const { return method_.counts_steps ? step_ : epoch_; }
  [[nodiscard]] std::size_t width() const { return lanes_.size(); }

 private:
  void initialise();
  void resume();
  void take_steps(std::int64_t most);
  void observe(Outcome outcome);
  [[nodiscard]] LaneMask due_for_stop_rules() const;
  void apply_target_loss(Outcome& outcome, LaneMask lanes);
  LaneMask apply_patience(const Outcome& outcome, LaneMask lanes);
  void measure();
  void measure_norms(const T* values, double* norms) const;
  LaneMask record();
  [[nodiscard]] LaneMask not_finite(LaneMask lanes) const;
  void end(std::size_t lane, Status status, std::string reason);
  void charge_time();

  const Method& method_;
  std::vector<Run<T>*> runs_;
  std::vector<Lane<T>> lanes_;
  Pack<T> pack_;
  PackState<T> state_;
  std::unique_ptr<Model<T>> model_;
  std::unique_ptr<Optimizer<T>> optimizer_;

  bool is_initialised_ = false;
  LaneMask active_;
  LaneMask on_target_ = 0;
  std::int64_t step_;
  std::int64_t epoch_;
  std::int64_t step_in_epoch_;
  Recorder<T> recorder_;
  /// The CPU time that has been charged to runs.
  double charged_seconds_ = 0;
  std::vector<Run<T>*> ended_;

  std::size_t train_loss_row_;
  /// [metric][lane]
  std::vector<double> metrics_;
  Buffer<T> loss_;
  Buffer<T> gradient_;
  Buffer<double> target_loss_;
  Buffer<double> patience_;
};

}  // namespace trellis
