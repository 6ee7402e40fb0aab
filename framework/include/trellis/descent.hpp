#pragma once

#include <algorithm>

#include <trellis/feed.hpp>
#include <trellis/interface/descent.hpp>
#include <trellis/interface/schedule.hpp>
#include <trellis/lanes.hpp>

namespace trellis {

/// The epoch that all gradient rules share: batches, the schedule, clipping and weight decay.
template <class T>
class Descent : public Optimizer<T> {
 public:
  using V = Vec<T>;

  Outcome epoch(const State<T>& state, std::int64_t done, LaneMask /*active*/) override {
    if (schedule_) {
      schedule_->rates(done, rates_);
    }
    const std::uint32_t* order = order_.of_epoch(done);
    std::int64_t number = done * batches_;
    Outcome outcome;
    for (std::size_t first = 0; first < rows_; first += batch_) {
      if (!std::exchange(has_gradient_, false)) {
        find_gradient(state, {first, std::min(batch_, rows_ - first), order});
      }
      if (clips_ || decays_) {
        adjust_gradient(gradient_point(state));
      }
      outcome.diverged |= step(state, ++number);
      if (number % steps_per_poll == 0) {
        trainee_.host->poll();
      }
    }
    return outcome;
  }

  void measure(const State<T>& state, std::int64_t done, double* metrics) override {
    const std::int64_t passes_for_loss = !traits_.watches_loss ? 0 : shares_loss() ? 1 : done + 1;
    metrics = std::fill_n(metrics, width_, static_cast<double>(done + passes_for_loss));
    std::copy_n(state_array(state, traits_.weight_state), traits_.trajectories.size() * width_,
                metrics);
  }

  const T* train_loss(const State<T>& state) override {
    if (!shares_loss()) {
      return traits_.watches_loss ? loss_.data() : nullptr;
    }
    if (!std::exchange(has_gradient_, true)) {
      find_gradient(state, {.count = rows_});
    }
    return loss_.data();
  }

 protected:
  /// Without `couples_decay` the rule has a `weight_decay` of its own.
  Descent(const Trainee<T>& trainee, const RuleTraits& traits, bool couples_decay)
      : trainee_(trainee),
        traits_(traits),
        width_(trainee.width()),
        gradient_(padded(trainee.plan->weights) * width_),
        loss_(width_),
        model_(trainee.template get<Gradients>()),
        rows_(trainee.train_rows()),
        batch_(batch_rows(trainee)),
        batches_(static_cast<std::int64_t>(divide_up(rows_, batch_))),
        order_(trainee, batches_ > 1 && trainee.settings.flag("train.shuffle")),
        clip_norm_(trainee.per_lane("clip_norm")),
        decay_(trainee.per_lane("weight_decay")),
        clips_(trainee.settings.has("clip_norm")),
        decays_(couples_decay && std::ranges::any_of(decay_, [](T decay) { return decay != 0; })) {}

  /// From now on, `rates` follow the schedule.
  void schedule(Buffer<T>& rates) {
    if (trainee_.settings.is("schedule", "none")) {
      return;
    }
    const auto& plugin = trainee_.template chosen<SchedulePlugin>("schedule");
    schedule_ = plugin.create(trainee_.under("schedule"));
    rates_ = rates.data();
  }

  /// The rule's `index`-th number a weight; the one past the last starts its numbers a run.
  [[nodiscard]] T* state_array(const State<T>& state, std::size_t index) const {
    return state.optimizer + index * padded(trainee_.plan->weights) * width_;
  }

  /// Sets `loss_` to the loss over all training rows.
  void find_train_loss(const State<T>& state) {
    if (shares_loss()) {
      train_loss(state);
    } else {
      trainee_.template get<Losses>().loss(state.weights, Split::train, loss_.data());
    }
  }

  /// Applies the rule to `gradient_`, and returns the lanes that are no longer finite.
  virtual LaneMask step(const State<T>& state, std::int64_t number) = 0;

  Trainee<T> trainee_;
  RuleTraits traits_;
  std::size_t width_;
  Buffer<T> gradient_;
  Buffer<T> loss_;

 private:
  static constexpr std::int64_t steps_per_poll = 16;

  /// Whether the training loss comes with the next step's gradient.
  [[nodiscard]] bool shares_loss() const { return batches_ == 1 && !traits_.gradient_at; }

  [[nodiscard]] const T* gradient_point(const State<T>& state) const {
    return traits_.gradient_at ? state_array(state, *traits_.gradient_at) : state.weights;
  }

  void find_gradient(const State<T>& state, Batch rows) {
    model_.gradient(gradient_point(state), rows, loss_.data(), gradient_.data());
  }

  /// As in PyTorch: clip_grad_norm_, and then the optimizer's own decay.
  TRELLIS_KERNEL void adjust_gradient(const T* weights) {
    const std::size_t count = trainee_.plan->weights;
    T* gradient = gradient_.data();
    for_each_group<T>(width_, [&](const LaneGroup<T>& group) {
      const V norm = clips_ ? sqrt(group.dot(count, gradient, gradient)) : V(0);
      const V shrink = clips_ ? min(group.load(clip_norm_.data()) / (norm + 1e-6), 1) : V(1);
      const V decay = decays_ ? group.load(decay_.data()) : V(0);
      // A lane without decay keeps even the sign of a zero, as it would with no such neighbour.
      const auto adjust = [&](V& g, const V& w) {
        g = select(decay == 0, shrink * g, fma(decay, w, shrink * g));
      };
      group.for_each(count, adjust, gradient, weights);
    });
  }

  Gradients<T>& model_;
  std::size_t rows_;
  std::size_t batch_;
  std::int64_t batches_;
  RowOrder<T> order_;
  Buffer<T> clip_norm_;
  Buffer<T> decay_;
  bool clips_;
  bool decays_;
  bool has_gradient_ = false;
  std::unique_ptr<Schedule<T>> schedule_;
  T* rates_ = nullptr;
};

}  // namespace trellis
