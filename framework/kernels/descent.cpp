#include <algorithm>
#include <list>

#include <trellis/batches.hpp>
#include <trellis/descent.hpp>
#include <trellis/objective.hpp>

#include "kernels/trained_group.hpp"

namespace trellis {
namespace {

template <class T>
class Descent final : public Optimizer<T> {
 public:
  Descent(const TrainingPack<T>& pack, const RuleTraits& traits, GroupRuleMaker<T> make_rule)
      : pack_(pack),
        traits_(traits),
        width_(pack.width()),
        gradient_(padded(pack.plan->weights) * width_),
        loss_(width_),
        model_(pack.template get<Gradients>()),
        batch_(batch_rows(pack)),
        rows_(is_streamed(pack) ? round_up(pack.train_rows(), batch_) : pack.train_rows()),
        batches_(static_cast<std::int64_t>(divide_up(rows_, batch_))),
        order_(pack, batches_ > 1 && pack.settings.flag("train.shuffle") && !is_streamed(pack)),
        clip_norm_(pack.per_lane("clip_norm")),
        clips_(pack.settings.has("clip_norm")),
        has_schedule_(!pack.settings.is("schedule", "none")),
        schedule_watches_(schedule_state_size(pack) > 0),
        counts_steps_(pack.settings.has("train.steps")),
        descends_train_loss_(!is_streamed(pack) && !shapes_loss(pack) &&
                             !pack.plan->has_training_mode) {
    for (ParameterGroup& group : parameter_groups(pack, *pack.plan, traits)) {
      groups_.emplace_back(pack, std::move(group), traits, make_rule, gradient_.data(),
                           loss_.data());
    }
    adjusts_ = clips_ || std::ranges::any_of(groups_, &TrainedGroup<T>::decays);
    if (pack.plan->groups.empty()) {
      only_rule_ = &groups_.front().rule();
    }
  }

  void start(const State<T>& state) override {
    for (TrainedGroup<T>& group : groups_) {
      group.start(state);
    }
    after_epoch(state, 0);
  }

  Outcome epoch(const State<T>& state, std::int64_t done, LaneMask /*active*/) override {
    return {.diverged = steps(state, done, 0, batches_)};
  }

  LaneMask steps(const State<T>& state, std::int64_t done, std::int64_t first,
                 std::int64_t count) override {
    constexpr std::int64_t steps_per_poll = 16;
    std::int64_t number = done * batches_ + first;
    if (has_schedule_) {
      for (TrainedGroup<T>& group : groups_) {
        group.follow_schedule(state, counts_steps_ ? number : done);
      }
    }
    const std::uint32_t* order = order_.of_epoch(done);
    const std::size_t end = (first + count) * batch_;
    LaneMask diverged = 0;
    for (std::size_t row = first * batch_; row < end; row += batch_) {
      const T* point = traits_.gradient_at ? gradient_point(state) : state.weights;
      ++number;
      if (!std::exchange(has_gradient_, false)) {
        find_gradient(point, {row, std::min(batch_, rows_ - row), order, number});
      }
      if (adjusts_) {
        adjust_gradient(point);
      }
      diverged |= only_rule_ ? only_rule_->step(state, number) : step_groups(state, number);
      if (number % steps_per_poll == 0) {
        pack_.host->poll();
      }
    }
    rows_done_ = end < rows_ ? end : 0;
    if (rows_done_ == 0) {
      after_epoch(state, done + 1);
      if (schedule_watches_) {
        inform_schedule(state, counts_steps_ ? number : done + 1);
      }
    }
    return diverged;
  }

  /// A rule's trajectories are those of the first group without scales, or else of the first.
  void measure(const State<T>& state, std::int64_t done, double* metrics) override {
    const std::int64_t passes_for_loss = !traits_.watches_loss ? 0 : shares_loss() ? 1 : done + 1;
    metrics = std::fill_n(metrics, width_,
                          done + passes_for_loss + static_cast<double>(rows_done_) / rows_);
    const auto shown = std::ranges::min_element(groups_, {}, &TrainedGroup<T>::is_scaled);
    std::copy_n(shown->state_array(state, traits_.weight_state),
                traits_.trajectories.size() * width_, metrics);
  }

  const T* train_loss(const State<T>& state) override {
    if (!shares_loss()) {
      return traits_.watches_loss ? loss_.data() : nullptr;
    }
    if (!std::exchange(has_gradient_, true)) {
      find_gradient(state.weights, {.count = rows_});
    }
    return loss_.data();
  }

 private:
  /// Whether the training loss comes with the next step's gradient.
  [[nodiscard]] bool shares_loss() const {
    return batches_ == 1 && !traits_.gradient_at && descends_train_loss_;
  }

  const T* gradient_point(const State<T>& state) {
    if (only_rule_) {
      return groups_.front().state_array(state, *traits_.gradient_at);
    }
    T* const point = point_.reserve(gradient_.size());
    for (const TrainedGroup<T>& group : groups_) {
      group.write_gradient_point(state, point);
    }
    return point;
  }

  void find_gradient(const T* point, Batch rows) {
    model_.gradient(point, rows, loss_.data(), gradient_.data());
  }

  /// As in PyTorch: clip_grad_norm_ of all the weights, and then each group's own decay.
  [[gnu::noinline]] TRELLIS_KERNEL void adjust_gradient(const T* weights) {
    using V = Vec<T>;
    const T* gradient = gradient_.data();
    for_each_group<T>(width_, [&](const LaneGroup<T>& lanes) {
      const V norm = clips_ ? sqrt(lanes.dot(pack_.plan->weights, gradient, gradient)) : V(0);
      const V shrink = clips_ ? min(lanes.load(clip_norm_.data()) / (norm + 1e-6), 1) : V(1);
      for (const TrainedGroup<T>& group : groups_) {
        group.adjust_gradient(lanes, shrink, weights);
      }
    });
  }

  [[gnu::noinline]] LaneMask step_groups(const State<T>& state, std::int64_t number) {
    LaneMask diverged = 0;
    for (TrainedGroup<T>& group : groups_) {
      diverged |= group.step(state, number);
    }
    return diverged;
  }

  void after_epoch(const State<T>& state, std::int64_t done) {
    if (!traits_.watches_loss) {
      return;
    }
    if (shares_loss()) {
      train_loss(state);
    } else {
      pack_.template get<Losses>().loss(state.weights, Split::train, loss_.data());
    }
    for (TrainedGroup<T>& group : groups_) {
      group.after_epoch(state, done);
    }
  }

  /// The test rows never take part.
  [[gnu::noinline]] void inform_schedule(const State<T>& state, std::int64_t tick) {
    const Split split = pack_.sizes[Split::validation] > 0 ? Split::validation : Split::train;
    alignas(buffer_alignment) std::array<T, most_lanes> measured;
    const T* loss = measured.data();
    if (split == Split::train && shares_loss()) {
      loss = train_loss(state);
    } else {
      pack_.template get<Losses>().measured_loss(state.weights, split, measured.data());
    }
    for (TrainedGroup<T>& group : groups_) {
      group.inform_schedule(state, tick, counts_steps_ ? batches_ : 1, loss);
    }
  }

  TrainingPack<T> pack_;
  RuleTraits traits_;
  std::size_t width_;
  Buffer<T> gradient_;
  Buffer<T> loss_;
  Gradients<T>& model_;
  std::size_t batch_;
  /// Those of an epoch. A stream has no short last batch.
  std::size_t rows_;
  std::int64_t batches_;
  RowOrder<T> order_;
  Buffer<T> clip_norm_;
  bool clips_;
  bool has_schedule_;
  bool schedule_watches_;
  bool counts_steps_;
  /// Whether a full batch has the loss that is measured on the training rows.
  bool descends_train_loss_;
  bool adjusts_ = false;
  bool has_gradient_ = false;
  /// The rows that the unfinished epoch has been through.
  std::size_t rows_done_ = 0;
  std::list<TrainedGroup<T>> groups_;
  /// Where no layer has scales, a step goes straight to it.
  GroupRule<T>* only_rule_ = nullptr;
  Buffer<T> point_;
};

}  // namespace

template <class T>
std::unique_ptr<Optimizer<T>> make_descent(const TrainingPack<T>& pack, const RuleTraits& traits,
                                           GroupRuleMaker<T> make_rule) {
  return std::make_unique<Descent<T>>(pack, traits, make_rule);
}
template std::unique_ptr<Optimizer<float>> make_descent(const TrainingPack<float>&,
                                                        const RuleTraits&, GroupRuleMaker<float>);
template std::unique_ptr<Optimizer<double>> make_descent(const TrainingPack<double>&,
                                                         const RuleTraits&, GroupRuleMaker<double>);

}  // namespace trellis
