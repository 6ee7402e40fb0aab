#pragma once

#include <cmath>
#include <memory>
#include <vector>

#include <fmt/format.h>

#include <trellis/interface/offers.hpp>
#include <trellis/interface/optimizer.hpp>
#include <trellis/objective.hpp>

#include "engine/measurer.hpp"
#include "engine/method.hpp"
#include "engine/pack_state.hpp"
#include "engine/recorder.hpp"
#include "engine/scaling_outputs.hpp"
#include "engine/stopwatch.hpp"
#include "records/coverage.hpp"

namespace trellis {

/// The one training loop: steps, stop rules, records. Its runs are all at the same step.
template <class T>
class PackTrainer {
 public:
  /// It refers to the runs, `method` and what `problem` points at, which must outlive it.
  PackTrainer(std::vector<Run<T>*> runs, std::size_t width, const Method& method,
              const Problem& problem, const Host& host)
      : method_(method),
        runs_(std::move(runs)),
        lanes_(lanes_of(runs_, width)),
        pack_{problem, lanes_, &host},
        state_(method, width),
        active_(first_lanes(runs_.size())),
        step_(runs_[0]->progress.step),
        epoch_(step_ / method.optimizer.steps_per_epoch),
        step_in_epoch_(step_ % method.optimizer.steps_per_epoch),
        rows_(method.rows()),
        recorder_(runs_, width, rows_.of_metrics, tick(), !runs_[0]->progress.state.empty()) {
    pack_.settings = lanes_[0].settings;
    for (std::size_t lane = 0; lane < runs_.size(); ++lane) {
      training_seconds_[lane] = runs_[lane]->progress.training_seconds;
    }
  }
  // Its parts point into it.
  PackTrainer(const PackTrainer&) = delete;
  PackTrainer& operator=(const PackTrainer&) = delete;

  /// Trains up to step `until`, but returns early once `deadline` has passed.
  void advance(std::int64_t until, Clock::time_point deadline) {
    stopwatch_.start(step_);
    if (!optimizer_) {
      initialise();
    }
    // Reading the clock would be a tiny network's costliest step.
    constexpr double nanoseconds_between_looks = 50'000;
    const auto steps_between_looks = static_cast<std::int64_t>(
        std::clamp(nanoseconds_between_looks / (method_.step_cost() * width() + 1), 1.0,
                   64.0 * method_.optimizer.steps_per_epoch));
    do {
      const std::int64_t look = std::min(until, step_ + steps_between_looks);
      while (active_ != 0 && step_ < look) {
        take_steps(method_.counts_steps ? 1 : look - step_);
      }
    } while (!has_reached(until) && Clock::now() < deadline);
    recorder_.flush();
    charge_time();
  }

  /// Ends the unfinished runs where they are, which is at a tick.
  void prune() {
    stopwatch_.start(step_);
    {
      const Stopwatch::Pause pause(stopwatch_, step_);
      if (method_.has_patience) {
        keep_best(active_);
        state_.restore_best_weights(active_);
      }
      measurer_->measure(epoch_, step_, RowChoice::all, active_);
    }
    charge_time();
    end(active_, Status::pruned, "other settings were better at this rung of halving");
  }

  /// The runs that have ended since the last call; their records are complete.
  std::vector<Run<T>*> take_ended() { return std::exchange(ended_, {}); }
  [[nodiscard]] std::vector<Run<T>*> unfinished() const {
    std::vector<Run<T>*> runs;
    for_each_lane(active_, [&](std::size_t lane) { runs.push_back(runs_[lane]); });
    return runs;
  }
  /// Writes each unfinished run's state to its `progress`.
  void save() {
    for_each_lane(optimizer_ ? active_ : 0,
                  [&](std::size_t lane) { runs_[lane]->progress.state = state_.save(lane); });
  }

  [[nodiscard]] bool has_reached(std::int64_t step) const {
    return active_ == 0 || (optimizer_ && step_ >= step);
  }
  /// The steps or the whole epochs done, whichever the runs count.
  [[nodiscard]] std::int64_t tick() const { return method_.counts_steps ? step_ : epoch_; }
  [[nodiscard]] std::size_t width() const { return lanes_.size(); }

 private:
  static std::vector<Lane<T>> lanes_of(const std::vector<Run<T>*>& runs, std::size_t width) {
    std::vector<Lane<T>> lanes;
    lanes.reserve(width);
    for (std::size_t lane = 0; lane < width; ++lane) {
      lanes.push_back(runs[std::min(lane, runs.size() - 1)]->lane);
    }
    return lanes;
  }

  void initialise() {
    model_ = method_.model_plugin->create(pack_.under("model"));
    optimizer_ =
        method_.optimizer_plugin->create({pack_.under("optimizer"), model_.get(), &method_.model});
    measurer_.emplace(method_, rows_, pack_, *model_, *optimizer_, state_, stopwatch_);
    is_step_monitored_ = state_.keeps_update() || state_.keeps_batch_losses();
    if (method_.has_target_loss || method_.has_patience) {
      shapes_loss_ = shapes_loss(pack_);
      target_loss_ = pack_.template per_lane<double>("train.target_loss");
      patience_ = pack_.template per_lane<double>("train.patience");
    }
    if (!runs_[0]->progress.state.empty()) {
      resume();
      return;
    }
    model_->start(state_.view());
    for (std::size_t lane = 0; lane < width(); ++lane) {
      if (const Run<T>& run = *runs_[std::min(lane, runs_.size() - 1)]; run.start != nullptr) {
        state_.take(lane, *run.start, run.seed_place);
      }
    }
    optimizer_->start(state_.view());
    state_.keep_epoch_start();
    observe({});
  }

  /// `settle` lets the model rebuild what it caches, so it must see the weights that it saw when
  /// the epoch began. Those of a later step are put back afterwards.
  void resume() {
    const auto load = [&] {
      for (std::size_t lane = 0; lane < width(); ++lane) {
        state_.load(lane, runs_[std::min(lane, runs_.size() - 1)]->progress.state);
      }
    };
    load();
    state_.rewind_to_epoch_start();
    model_->settle(state_.view(), epoch_);
    if (step_in_epoch_ > 0) {
      load();
    }
    for (Run<T>* run : runs_) {
      run->progress.state = {};
    }
  }

  /// It goes no further than the epoch's end. Runs end only at ticks, so where an epoch is cut into
  /// pieces changes no result.
  void take_steps(std::int64_t most) {
    const std::int64_t whole = method_.optimizer.steps_per_epoch;
    std::int64_t count = std::min(most, whole - step_in_epoch_);
    Outcome outcome;
    if (is_step_monitored_) [[unlikely]] {
      // Only an epoch's last update can be seen, but every batch's loss.
      count = state_.keeps_batch_losses() ? 1 : std::max<std::int64_t>(count - 1, 1);
      outcome = optimize_monitored(count);
    } else {
      outcome = optimize(count);
    }
    step_ += count;
    step_in_epoch_ += count;
    if (step_in_epoch_ == whole) {
      step_in_epoch_ = 0;
      model_->settle(state_.view(), ++epoch_);
      state_.keep_epoch_start();
    }
    outcome.diverged |= state_.diverged;
    // Most ticks of a tiny network need nothing more, and a call would be a share of their cost.
    const bool is_quiet = !method_.has_target_loss && !method_.has_patience &&
                          tick() < recorder_.next_tick() &&
                          (active_ & (outcome.converged | outcome.stopped | outcome.diverged)) == 0;
    if (!is_quiet && (step_in_epoch_ == 0 || method_.counts_steps)) {
      observe(outcome);
    }
  }

  Outcome optimize(std::int64_t steps) {
    if (steps == method_.optimizer.steps_per_epoch) {
      return optimizer_->epoch(state_.view(), epoch_, active_);
    }
    state_.diverged |= optimizer_->steps(state_.view(), epoch_, step_in_epoch_, steps);
    return {};
  }

  /// Any tick may turn out to be a run's last, so this does not ask which are recorded.
  [[gnu::noinline]] Outcome optimize_monitored(std::int64_t steps) {
    const bool keeps_update =
        state_.keeps_update() &&
        (method_.counts_steps || step_in_epoch_ + steps == method_.optimizer.steps_per_epoch);
    if (keeps_update) {
      state_.begin_update();
    }
    const Outcome outcome = optimize(steps);
    if (keeps_update) {
      state_.end_update();
    }
    if (state_.keeps_batch_losses()) {
      const T* const losses = optimizer_->batch_loss();
      T* const kept = state_.batch_loss(step_);
      losses != nullptr ? std::copy_n(losses, width(), kept) : std::fill_n(kept, width(), NAN);
    }
    return outcome;
  }

  /// Only the stop rules and the optimizer end a run early, so recording never changes a result.
  [[gnu::noinline]] void observe(Outcome outcome) {
    const bool is_recorded = tick() >= recorder_.next_tick();
    const LaneMask complete = is_recorded ? recorder_.ending_at(tick(), active_) : 0;
    // The stop rules need a pass over the data, so they wait for an epoch's end or a run's last
    // step.
    const LaneMask due = step_in_epoch_ == 0 ? active_ : complete;
    const LaneMask on_target =
        method_.has_target_loss && due != 0 ? apply_target_loss(due, outcome.diverged) : 0;
    const LaneMask out_of_patience =
        method_.has_patience && due != 0 ? apply_patience(due & ~outcome.diverged) : 0;
    const LaneMask converged = on_target | outcome.converged;
    const LaneMask ending =
        active_ & (complete | converged | outcome.stopped | outcome.diverged | out_of_patience);
    if (ending == 0 && !is_recorded) {
      return;
    }
    const Stopwatch::Pause pause(stopwatch_, step_, ending == 0 ? &recording_ : nullptr);
    // Those whose final metrics are of the weights that they have now.
    const LaneMask as_they_are = method_.has_patience ? 0 : ending;
    const bool is_record_final = is_recorded && !measurer_->has_sample();
    if (is_recorded) {
      record(is_record_final ? as_they_are : 0);
    }
    if (ending == 0) {
      return;
    }
    recorder_.flush();
    if (!is_record_final) {
      measurer_->measure(epoch_, step_, RowChoice::all, as_they_are);
    }
    // Judged by the last weights, so that restoring the best cannot hide a divergence.
    outcome.diverged |= not_finite(ending & (converged | ~out_of_patience));
    if (method_.has_patience) {
      state_.restore_best_weights(ending);
      measurer_->measure(epoch_, step_, RowChoice::all, ending);
    }
    charge_time();
    if ((outcome.diverged & active_) != 0) {
      end(outcome.diverged, Status::diverged,
          fmt::format("the loss or the state stopped being finite by {} {}",
                      method_.counts_steps ? "step" : "epoch", tick()));
    }
    end(on_target, Status::converged, "train_loss reached target_loss");
    end(outcome.converged, Status::converged, outcome.why_converged);
    const Metric& watched = method_.watch.metric;
    end(out_of_patience, Status::stopped,
        watched.name + (watched.better == Better::lower ? " stopped falling" : " stopped rising"));
    end(outcome.stopped, Status::stopped, outcome.why_stopped);
    end(complete, Status::finished, "");
  }

  /// Returns the lanes that have reached their target.
  LaneMask apply_target_loss(LaneMask lanes, LaneMask& diverged) {
    const T* loss =
        step_in_epoch_ == 0 && !shapes_loss_ ? optimizer_->train_loss(state_.view()) : nullptr;
    if (loss == nullptr) {
      const Stopwatch::Pause pause(stopwatch_, step_, &finding_loss_);
      loss = measurer_->loss_on(Split::train);
    }
    diverged |= lanes_where(lanes, [&](std::size_t lane) { return !std::isfinite(loss[lane]); });
    return lanes_where(lanes, [&](std::size_t lane) { return loss[lane] <= target_loss_[lane]; });
  }

  /// Returns the lanes whose patience has run out.
  LaneMask apply_patience(LaneMask lanes) {
    const Stopwatch::Pause pause(stopwatch_, step_, &watching_);
    keep_best(lanes);
    return lanes_where(lanes, [&](std::size_t lane) {
      return tick() - state_.best_tick(lane) >= patience_[lane];
    });
  }

  void keep_best(LaneMask lanes) {
    const double* const values = measurer_->watched(epoch_, step_, lanes);
    const double sign = method_.watch.metric.better == Better::lower ? 1 : -1;
    // Any value is better than none, which is what some monitors have before the first step.
    const auto cost_of = [&](std::size_t lane) {
      return std::isnan(values[lane]) ? Range::unbounded : sign * values[lane];
    };
    const LaneMask improved = lanes_where(lanes, [&](std::size_t lane) {
      return step_ == 0 || cost_of(lane) < state_.best_cost(lane);
    });
    state_.keep_as_best(improved, improved == active_, cost_of, tick());
  }

  /// Measures the runs that record this tick, and the `others` too.
  void record(LaneMask others) {
    const LaneMask recorded = recorder_.take_tick(tick(), active_);
    std::transform(training_seconds_.begin(), training_seconds_.begin() + width(),
                   measurer_->row(rows_.own + MetricRows::training_seconds),
                   [share = stopwatch_.training(step_) / std::popcount(active_)](double charged) {
                     return charged + share;
                   });
    measurer_->measure(epoch_, step_, RowChoice::sample, recorded | others);
    recorder_.note(recorded, measurer_->row(0));
    for_each_lane(has_history_ ? recorded : 0, [&](std::size_t lane) {
      std::vector<Output>& outputs = runs_[lane]->progress.record.outputs;
      outputs.resize(1, {std::string(weight_history)});
      measurer_->append_history(lane, outputs[0].values);
    });
  }

  [[nodiscard]] LaneMask not_finite(LaneMask lanes) {
    const std::vector<Metric>& metrics = method_.model.metrics;
    const std::size_t row =
        std::ranges::find(metrics, "train_loss", &Metric::name) - metrics.begin();
    const auto has_no_loss = [&](std::size_t lane) {
      return row < metrics.size() && !std::isfinite(measurer_->row(row)[lane]);
    };
    return lanes == 0 ? 0 : (lanes & state_.not_finite()) | lanes_where(lanes, has_no_loss);
  }

  /// Ends those of `lanes` that have not ended yet, so the first reason that holds for a run
  /// counts.
  void end(LaneMask lanes, Status status, const std::string& reason) {
    lanes &= active_;
    if (lanes == 0) {
      return;
    }
    state_.copy_weights(
        lanes, [&](std::size_t lane) -> auto& { return runs_[lane]->progress.record.weights; });
    for_each_lane(lanes, [&](std::size_t lane) {
      Run<T>& run = *runs_[lane];
      Record& record = run.progress.record;
      const auto own = [&](MetricRows::Own row) -> double& {
        return measurer_->row(rows_.own + row)[lane];
      };
      own(MetricRows::best_epoch) = state_.best_tick(lane);
      own(MetricRows::epochs) =
          epoch_ + static_cast<double>(step_in_epoch_) / method_.optimizer.steps_per_epoch;
      own(MetricRows::steps_per_epoch) = method_.optimizer.steps_per_epoch;
      own(MetricRows::steps) = step_;
      own(MetricRows::training_seconds) = run.progress.training_seconds;
      own(MetricRows::seconds) = run.progress.seconds;
      record.metrics.resize(rows_.of_metrics.size());
      std::ranges::transform(rows_.of_metrics, record.metrics.begin(),
                             [&](std::size_t row) { return measurer_->row(row)[lane]; });
      record.status = status;
      record.message = reason;
      if (method_.has_patience && state_.best_tick(lane) < tick()) {
        record.message +=
            (reason.empty() ? "" : "; ") + std::string("the best weights are restored");
      }
      append_scaling(*run.lane.data, record.outputs);
      std::ranges::move(model_->outputs(state_.view(), lane), std::back_inserter(record.outputs));
      ended_.push_back(&run);
      active_ &= ~lane_bit(lane);
    });
  }

  void charge_time() {
    const Stopwatch::Lap lap = stopwatch_.end_lap();
    const double runs = std::popcount(active_);
    for_each_lane(active_, [&](std::size_t lane) {
      Checkpoint& progress = runs_[lane]->progress;
      progress.seconds += lap.seconds / runs;
      progress.training_seconds = training_seconds_[lane] += lap.training / runs;
      progress.step = step_;
    });
  }

  const Method& method_;
  std::vector<Run<T>*> runs_;
  std::vector<Lane<T>> lanes_;
  Pack<T> pack_;
  PackState<T> state_;
  std::unique_ptr<Model<T>> model_;
  /// Null until the pack first trains.
  std::unique_ptr<Optimizer<T>> optimizer_;

  LaneMask active_;
  std::int64_t step_;
  std::int64_t epoch_;
  std::int64_t step_in_epoch_;
  MetricRows rows_;
  Recorder<T> recorder_;
  Stopwatch stopwatch_;
  Stopwatch::Routine recording_;
  Stopwatch::Routine finding_loss_;
  Stopwatch::Routine watching_;
  /// Each run's, as far as it has been charged. Its record would be far from the cache.
  std::array<double, most_lanes> training_seconds_{};
  std::optional<Measurer<T>> measurer_;
  bool is_step_monitored_ = false;
  /// Whether the optimizer descends another loss than the one that is measured.
  bool shapes_loss_ = false;
  bool has_history_ = method_.instruments.any_monitor(&MonitorPlan::is_weight_history);
  std::vector<Run<T>*> ended_;

  Buffer<double> target_loss_;
  Buffer<double> patience_;
};

}  // namespace trellis
