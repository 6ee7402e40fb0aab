#pragma once

#include <chrono>
#include <cmath>
#include <memory>
#include <vector>

#include <fmt/format.h>

#include <trellis/interface/offers.hpp>
#include <trellis/interface/optimizer.hpp>

#include "engine/method.hpp"
#include "engine/pack_state.hpp"
#include "engine/recorder.hpp"
#include "engine/resources.hpp"
#include "engine/scaling_outputs.hpp"

namespace trellis {

using Clock = std::chrono::steady_clock;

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
        recorder_(runs_, width, tick(), !runs_[0]->progress.state.empty()),
        loss_(width) {
    pack_.settings = lanes_[0].settings;
    const std::vector<Metric>& metrics = runs_[0]->layout().metrics;
    metrics_.resize(metrics.size() * width);
    train_loss_row_ = std::ranges::find(metrics, "train_loss", &Metric::name) - metrics.begin();
  }

  /// Trains up to step `until`, but returns early once `deadline` has passed.
  void advance(std::int64_t until, Clock::time_point deadline) {
    charged_seconds_ = cpu_seconds();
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
    if (method_.has_target_loss || method_.has_patience) {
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
    const std::int64_t count = std::min(most, whole - step_in_epoch_);
    Outcome outcome;
    if (count == whole) {
      outcome = optimizer_->epoch(state_.view(), epoch_, active_);
    } else {
      state_.diverged |= optimizer_->steps(state_.view(), epoch_, step_in_epoch_, count);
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
    measure();
    record();
    if (ending == 0) {
      return;
    }
    recorder_.flush();
    // Judged by the last weights, so that restoring the best cannot hide a divergence.
    outcome.diverged |= not_finite(ending & (converged | ~out_of_patience));
    if (method_.has_patience) {
      state_.restore_best_weights(ending);
      measure();
    }
    charge_time();
    end(outcome.diverged, Status::diverged,
        fmt::format("the loss or the state stopped being finite by {} {}",
                    method_.counts_steps ? "step" : "epoch", tick()));
    end(on_target, Status::converged, "train_loss reached target_loss");
    end(outcome.converged, Status::converged, outcome.why_converged);
    end(out_of_patience, Status::stopped, "validation_loss stopped falling");
    end(outcome.stopped, Status::stopped, outcome.why_stopped);
    end(complete, Status::finished, "");
  }

  /// Returns the lanes that have reached their target.
  LaneMask apply_target_loss(LaneMask lanes, LaneMask& diverged) {
    const T* loss = step_in_epoch_ == 0 ? optimizer_->train_loss(state_.view()) : nullptr;
    loss = loss != nullptr ? loss : loss_on(Split::train);
    diverged |= lanes_where(lanes, [&](std::size_t lane) { return !std::isfinite(loss[lane]); });
    return lanes_where(lanes, [&](std::size_t lane) { return loss[lane] <= target_loss_[lane]; });
  }

  /// Returns the lanes whose patience has run out.
  LaneMask apply_patience(LaneMask lanes) {
    const T* loss = loss_on(Split::validation);
    const LaneMask improved = lanes_where(
        lanes, [&](std::size_t lane) { return step_ == 0 || loss[lane] < state_.best_loss(lane); });
    state_.keep_as_best(improved, improved == active_, loss, tick());
    return lanes_where(lanes, [&](std::size_t lane) {
      return tick() - state_.best_tick(lane) >= patience_[lane];
    });
  }

  const T* loss_on(Split split) {
    model_->template find<Losses<T>>()->loss(state_.view().weights, split, loss_.data());
    return loss_.data();
  }

  void measure() {
    const State<T> state = state_.view();
    double* row = metrics_.data();
    model_->measure(state, row);
    row += method_.model.metrics.size() * width();
    std::transform(metrics_.data(), row, metrics_.data(),
                   [](double value) { return static_cast<T>(value); });
    optimizer_->measure(state, epoch_, row);
    row += method_.optimizer.metrics.size() * width();
    if (method_.extras[gradient_norm_extra]) {
      T* gradient = gradient_.reserve(padded(method_.model.weights) * width());
      model_->template find<Gradients<T>>()->gradient(state.weights, {.count = pack_.train_rows()},
                                                      loss_.data(), gradient);
      measure_norms(gradient, row);
      row += width();
    }
    if (method_.extras[weight_norm_extra]) {
      measure_norms(state.weights, row);
    }
  }

  void measure_norms(const T* values, double* norms) const {
    for_each_lane(active_, [&](std::size_t lane) {
      double squares = 0;
      for (std::size_t index = 0; index < method_.model.weights; ++index) {
        const double value = values[index * width() + lane];
        squares += value * value;
      }
      norms[lane] = static_cast<T>(std::sqrt(squares));
    });
  }

  void record() {
    const LaneMask recorded = recorder_.note(tick(), active_, metrics_.data());
    for_each_lane(method_.extras[weights_extra] ? recorded : 0, [&](std::size_t lane) {
      std::vector<Output>& outputs = runs_[lane]->progress.record.outputs;
      outputs.resize(1, {"weight_history"});
      state_.append_weights(lane, outputs[0].values);
    });
  }

  [[nodiscard]] LaneMask not_finite(LaneMask lanes) const {
    return lanes_where(lanes, [&](std::size_t lane) {
      const std::size_t loss = train_loss_row_ * width() + lane;
      return (loss < metrics_.size() && !std::isfinite(metrics_[loss])) ||
             !state_.has_finite_weights(lane);
    });
  }

  /// Ends those of `lanes` that have not ended yet, so the first reason that holds for a run
  /// counts.
  void end(LaneMask lanes, Status status, const std::string& reason) {
    for_each_lane(lanes & active_, [&](std::size_t lane) {
      Run<T>& run = *runs_[lane];
      Record& record = run.progress.record;
      record.metrics.resize(record.layout->metrics.size());
      for (std::size_t row = 0; row < record.metrics.size(); ++row) {
        record.metrics[row] = metrics_[row * width() + lane];
      }
      // The last metrics are those that no plugin measures.
      auto last = record.metrics.rbegin();
      *last++ = run.progress.seconds;
      if (method_.counts_steps) {
        *last++ = step_;
      }
      *last = epoch_ + static_cast<double>(step_in_epoch_) / method_.optimizer.steps_per_epoch;
      state_.append_weights(lane, record.weights);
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
    const double since = std::exchange(charged_seconds_, cpu_seconds());
    const double seconds = charged_seconds_ - since;
    for_each_lane(active_, [&](std::size_t lane) {
      runs_[lane]->progress.seconds += seconds / std::popcount(active_);
      runs_[lane]->progress.step = step_;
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
