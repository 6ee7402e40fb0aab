#include <algorithm>

#include <trellis/descent.hpp>
#include <trellis/lanes.hpp>

namespace trellis {

template <class T>
Descent<T>::Descent(const TrainingPack<T>& pack, const RuleTraits& traits, bool couples_decay)
    : pack_(pack),
      traits_(traits),
      width_(pack.width()),
      gradient_(padded(pack.plan->weights) * width_),
      loss_(width_),
      model_(pack.template get<Gradients>()),
      rows_(pack.train_rows()),
      batch_(batch_rows(pack)),
      batches_(static_cast<std::int64_t>(divide_up(rows_, batch_))),
      order_(pack, batches_ > 1 && pack.settings.flag("train.shuffle")),
      clip_norm_(pack.per_lane("clip_norm")),
      decay_(pack.per_lane("weight_decay")),
      clips_(pack.settings.has("clip_norm")),
      decays_(couples_decay && std::ranges::any_of(decay_, [](T decay) { return decay != 0; })),
      counts_steps_(pack.settings.has("train.steps")) {}

template <class T>
Descent<T>::~Descent() = default;

template <class T>
Outcome Descent<T>::epoch(const State<T>& state, std::int64_t done, LaneMask /*active*/) {
  return {.diverged = steps(state, done, 0, batches_)};
}

template <class T>
LaneMask Descent<T>::steps(const State<T>& state, std::int64_t done, std::int64_t first,
                           std::int64_t count) {
  constexpr std::int64_t steps_per_poll = 16;
  std::int64_t number = done * batches_ + first;
  if (schedule_) {
    schedule_->rates(counts_steps_ ? number : done, rates_);
  }
  const std::uint32_t* order = order_.of_epoch(done);
  const std::size_t end = (first + count) * batch_;
  LaneMask diverged = 0;
  for (std::size_t row = first * batch_; row < end; row += batch_) {
    if (!std::exchange(has_gradient_, false)) {
      find_gradient(state, {row, std::min(batch_, rows_ - row), order, number + 1});
    }
    if (clips_ || decays_) {
      adjust_gradient(gradient_point(state));
    }
    diverged |= step(state, ++number);
    if (number % steps_per_poll == 0) {
      pack_.host->poll();
    }
  }
  rows_done_ = end < rows_ ? end : 0;
  if (traits_.watches_loss && rows_done_ == 0) {
    after_epoch(state, done + 1);
  }
  return diverged;
}

template <class T>
void Descent<T>::measure(const State<T>& state, std::int64_t done, double* metrics) {
  const std::int64_t passes_for_loss = !traits_.watches_loss ? 0 : shares_loss() ? 1 : done + 1;
  metrics = std::fill_n(metrics, width_,
                        done + passes_for_loss + static_cast<double>(rows_done_) / rows_);
  std::copy_n(state_array(state, traits_.weight_state), traits_.trajectories.size() * width_,
              metrics);
}

template <class T>
const T* Descent<T>::train_loss(const State<T>& state) {
  if (!shares_loss()) {
    return traits_.watches_loss ? loss_.data() : nullptr;
  }
  if (!std::exchange(has_gradient_, true)) {
    find_gradient(state, {.count = rows_});
  }
  return loss_.data();
}

template <class T>
void Descent<T>::schedule(Buffer<T>& rates) {
  if (pack_.settings.is("schedule", "none")) {
    return;
  }
  const auto& plugin = pack_.template chosen<SchedulePlugin>("schedule");
  schedule_ = plugin.create(pack_.under("schedule"));
  rates_ = rates.data();
}

template <class T>
void Descent<T>::find_train_loss(const State<T>& state) {
  if (shares_loss()) {
    train_loss(state);
  } else {
    pack_.template get<Losses>().loss(state.weights, Split::train, loss_.data());
  }
}

/// As in PyTorch: clip_grad_norm_, and then the optimizer's own decay.
template <class T>
TRELLIS_KERNEL void Descent<T>::adjust_gradient(const T* weights) {
  using V = Vec<T>;
  const std::size_t count = pack_.plan->weights;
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

template class Descent<float>;
template class Descent<double>;

}  // namespace trellis
