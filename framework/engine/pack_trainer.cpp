#include "engine/pack_trainer.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include <fmt/format.h>

#include "engine/cpu_time.hpp"
#include "engine/scaling_outputs.hpp"

namespace trellis {
namespace {

template <class T>
std::vector<Lane<T>> lanes_of(const std::vector<Run<T>*>& runs, std::size_t width) {
  std::vector<Lane<T>> lanes;
  lanes.reserve(width);
  for (std::size_t lane = 0; lane < width; ++lane) {
    lanes.push_back(runs[std::min(lane, runs.size() - 1)]->lane);
  }
  return lanes;
}

}  // namespace

template <class T>
PackTrainer<T>::PackTrainer(std::vector<Run<T>*> runs, std::size_t width, const Method& method,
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

template <class T>
void PackTrainer<T>::initialise() {
  model_ = method_.model_plugin->create(pack_.under("model"));
  optimizer_ =
      method_.optimizer_plugin->create({pack_.under("optimizer"), model_.get(), &method_.model});
  if (method_.has_target_loss || method_.has_patience) {
    target_loss_ = pack_.template per_lane<double>("train.target_loss");
    patience_ = pack_.template per_lane<double>("train.patience");
  }
  is_initialised_ = true;
  if (!runs_[0]->progress.state.empty()) {
    resume();
    return;
  }
  model_->start(state_.view());
  optimizer_->start(state_.view());
  state_.keep_epoch_start();
  observe({});
}

/// `settle` lets the model rebuild what it caches, so it must see the weights that it saw when the
/// epoch began. Those of a later step are put back afterwards.
template <class T>
void PackTrainer<T>::resume() {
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

template <class T>
void PackTrainer<T>::advance(std::int64_t until, Clock::time_point deadline) {
  charged_seconds_ = cpu_seconds();
  if (!is_initialised_) {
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

/// It goes no further than the epoch's end. Runs end only at ticks, so where an epoch is cut into
/// pieces changes no result.
template <class T>
void PackTrainer<T>::take_steps(std::int64_t most) {
  const std::int64_t whole = method_.optimizer.steps_per_epoch;
  const std::int64_t count = std::min(most, whole - step_in_epoch_);
  Outcome outcome;
  if (count == whole) {
    outcome = optimizer_->epoch(state_.view(), epoch_, active_);
  } else {
    state_.diverged |= optimizer_->steps(state_.view(), epoch_, step_in_epoch_, count);
  }
  step_ += count;
  if ((step_in_epoch_ += count) == whole) {
    step_in_epoch_ = 0;
    model_->settle(state_.view(), ++epoch_);
    state_.keep_epoch_start();
  }
  if (step_in_epoch_ == 0 || method_.counts_steps) {
    outcome.diverged |= state_.diverged;
    observe(outcome);
  }
}

/// The stop rules need a pass over the data, so they are checked after an epoch or a last step.
template <class T>
LaneMask PackTrainer<T>::due_for_stop_rules() const {
  if (step_in_epoch_ == 0) {
    return active_;
  }
  LaneMask due = 0;
  for_each_lane(step_ < recorder_.next_tick() ? 0 : active_, [&](std::size_t lane) {
    due |= runs_[lane]->layout().epochs.back() == step_ ? lane_bit(lane) : 0;
  });
  return due;
}

/// Only the stop rules and the optimizer end a run early, so recording never changes a result.
template <class T>
void PackTrainer<T>::observe(Outcome outcome) {
  const LaneMask due = due_for_stop_rules();
  if (method_.has_target_loss && due != 0) {
    apply_target_loss(outcome, due & ~outcome.diverged);
  }
  const LaneMask out_of_patience =
      method_.has_patience && due != 0 ? apply_patience(outcome, due & ~outcome.diverged) : 0;
  LaneMask ending =
      active_ & (outcome.converged | outcome.stopped | outcome.diverged | out_of_patience);
  if (ending == 0 && tick() < recorder_.next_tick()) {
    return;
  }
  measure();
  ending |= record();
  if (ending == 0) {
    return;
  }
  recorder_.flush();
  // Judged by the last weights, so that restoring the best cannot hide a divergence.
  outcome.diverged |= not_finite(ending & ~out_of_patience);
  if (method_.has_patience) {
    state_.restore_best_weights(ending);
    measure();
  }
  charge_time();
  for_each_lane(ending, [&](std::size_t lane) {
    const auto is_in = [&](LaneMask lanes) { return (lanes & lane_bit(lane)) != 0; };
    if (is_in(outcome.diverged)) {
      end(lane, Status::diverged,
          fmt::format("the loss or the state stopped being finite by {} {}",
                      method_.counts_steps ? "step" : "epoch", tick()));
    } else if (is_in(outcome.converged)) {
      end(lane, Status::converged,
          is_in(on_target_) ? "train_loss reached target_loss" : outcome.why_converged);
    } else if (is_in(out_of_patience)) {
      end(lane, Status::stopped, "validation_loss stopped falling");
    } else if (is_in(outcome.stopped)) {
      end(lane, Status::stopped, outcome.why_stopped);
    } else {
      end(lane, Status::finished, "");
    }
  });
}

template <class T>
void PackTrainer<T>::apply_target_loss(Outcome& outcome, LaneMask lanes) {
  const T* loss = step_in_epoch_ == 0 ? optimizer_->train_loss(state_.view()) : nullptr;
  if (loss == nullptr) {
    model_->template find<Losses<T>>()->loss(state_.view().weights, Split::train, loss_.data());
    loss = loss_.data();
  }
  on_target_ = 0;
  for_each_lane(lanes, [&](std::size_t lane) {
    on_target_ |= loss[lane] <= target_loss_[lane] ? lane_bit(lane) : 0;
    outcome.diverged |= std::isfinite(loss[lane]) ? 0 : lane_bit(lane);
  });
  outcome.converged |= on_target_;
}

/// Returns the lanes whose patience has run out.
template <class T>
LaneMask PackTrainer<T>::apply_patience(const Outcome& outcome, LaneMask lanes) {
  model_->template find<Losses<T>>()->loss(state_.view().weights, Split::validation, loss_.data());
  LaneMask improved = 0;
  LaneMask out_of_patience = 0;
  for_each_lane(lanes, [&](std::size_t lane) {
    if (step_ == 0 || loss_[lane] < state_.best_loss(lane)) {
      state_.best_loss(lane) = loss_[lane];
      state_.best_tick(lane) = tick();
      improved |= lane_bit(lane);
    } else if (tick() - state_.best_tick(lane) >= patience_[lane]) {
      out_of_patience |= lane_bit(lane);
    }
  });
  state_.keep_weights_as_best(improved, active_);
  return out_of_patience & ~outcome.converged;
}

template <class T>
void PackTrainer<T>::measure() {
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

template <class T>
void PackTrainer<T>::measure_norms(const T* values, double* norms) const {
  for_each_lane(active_, [&](std::size_t lane) {
    double squares = 0;
    for (std::size_t index = 0; index < method_.model.weights; ++index) {
      const double value = values[index * width() + lane];
      squares += value * value;
    }
    norms[lane] = static_cast<T>(std::sqrt(squares));
  });
}

/// Records for the runs that want this tick, and returns those whose last tick it is.
template <class T>
LaneMask PackTrainer<T>::record() {
  const auto recorded = recorder_.note(tick(), active_, metrics_.data());
  for_each_lane(method_.extras[weights_extra] ? recorded.lanes : 0, [&](std::size_t lane) {
    std::vector<Output>& outputs = runs_[lane]->progress.record.outputs;
    outputs.resize(1, {"weight_history"});
    state_.append_weights(lane, outputs[0].values);
  });
  return recorded.complete;
}

template <class T>
LaneMask PackTrainer<T>::not_finite(LaneMask lanes) const {
  LaneMask found = 0;
  for_each_lane(lanes, [&](std::size_t lane) {
    const std::size_t loss = train_loss_row_ * width() + lane;
    const bool has_bad_loss = loss < metrics_.size() && !std::isfinite(metrics_[loss]);
    found |= has_bad_loss || !state_.has_finite_weights(lane) ? lane_bit(lane) : 0;
  });
  return found;
}

template <class T>
void PackTrainer<T>::end(std::size_t lane, Status status, std::string reason) {
  Run<T>& run = *runs_[lane];
  Record& record = run.progress.record;
  // The last metrics are those that no plugin measures.
  record.metrics.resize(record.layout->metrics.size());
  for (std::size_t row = 0; row < record.metrics.size(); ++row) {
    record.metrics[row] = metrics_[row * width() + lane];
  }
  auto last = record.metrics.rbegin();
  *last++ = run.progress.seconds;
  if (method_.counts_steps) {
    *last++ = step_;
  }
  *last = epoch_ + static_cast<double>(step_in_epoch_) / method_.optimizer.steps_per_epoch;
  state_.append_weights(lane, record.weights);
  record.status = status;
  record.message = std::move(reason);
  if (method_.has_patience && state_.best_tick(lane) < tick()) {
    record.message += record.message.empty() ? "" : "; ";
    record.message += "the best weights are restored";
  }
  append_scaling(*run.lane.data, record.outputs);
  std::ranges::move(model_->outputs(state_.view(), lane), std::back_inserter(record.outputs));
  ended_.push_back(&run);
  active_ &= ~lane_bit(lane);
}

template <class T>
void PackTrainer<T>::charge_time() {
  const double since = std::exchange(charged_seconds_, cpu_seconds());
  const double seconds = charged_seconds_ - since;
  for_each_lane(active_, [&](std::size_t lane) {
    runs_[lane]->progress.seconds += seconds / std::popcount(active_);
    runs_[lane]->progress.step = step_;
  });
}

template <class T>
std::vector<Run<T>*> PackTrainer<T>::unfinished() const {
  std::vector<Run<T>*> runs;
  for_each_lane(active_, [&](std::size_t lane) { runs.push_back(runs_[lane]); });
  return runs;
}

template <class T>
void PackTrainer<T>::save() {
  if (is_initialised_) {
    for_each_lane(active_,
                  [&](std::size_t lane) { runs_[lane]->progress.state = state_.save(lane); });
  }
}

template class PackTrainer<float>;
template class PackTrainer<double>;

}  // namespace trellis
