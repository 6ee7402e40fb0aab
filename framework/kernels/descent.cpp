#include <algorithm>
#include <list>

#include <trellis/batches.hpp>
#include <trellis/descent.hpp>
#include <trellis/objective.hpp>

#include "kernels/transform_chain.hpp"

namespace trellis {
namespace {

/// Written in one piece. Passing it on reads it in one, and if that piece came from several stores
/// it would wait for all before them, which are the whole of the last step.
Batch batch_of(std::size_t first, std::size_t count, const std::uint32_t* order, std::size_t step) {
  using Words [[gnu::vector_size(sizeof(Batch))]] = std::uintptr_t;
  return std::bit_cast<Batch>(Words{first, count, std::bit_cast<std::uintptr_t>(order), step});
}

template <class T>
class Descent final : public Optimizer<T> {
 public:
  Descent(const TrainingPack<T>& pack, const RuleTraits& traits, GroupRuleMaker<T> make_rule)
      : pack_(pack),
        traits_(traits),
        width_(pack.width()),
        gradient_(padded(pack.plan->weights) * width_),
        loss_(width_),
        last_batch_loss_(width_),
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
    std::vector<ParameterGroup> groups = parameter_groups(pack, *pack.plan, traits);
    TransformPlan transforms(pack, *pack.plan, traits, groups);
    for (ParameterGroup& group : groups) {
      groups_.emplace_back(pack, std::move(group), traits, make_rule, gradient_.data(),
                           loss_.data());
    }
    adjusts_ = clips_ || std::ranges::any_of(groups_, &TrainedGroup<T>::decays);
    if (groups_.size() == 1 && !groups_.front().is_scaled()) {
      only_rule_ = &groups_.front().rule();
    }
    if (!transforms.transforms.empty()) {
      const Buffer<T>* rates = shown_group().rule().argument("lr");
      chain_ = std::make_unique<TransformChain<T>>(pack, std::move(transforms), traits, groups_,
                                                   gradient_.data(), loss_.data(),
                                                   rates != nullptr ? rates->data() : nullptr);
    }
  }

  void start(const State<T>& measured) override {
    if (chain_) {
      chain_->start(measured);
    }
    const State<T> state = trained(measured);
    for (TrainedGroup<T>& group : groups_) {
      group.start(state);
    }
    after_epoch(state, 0);
  }

  Outcome epoch(const State<T>& state, std::int64_t done, LaneMask /*active*/) override {
    return {.diverged = steps(state, done, 0, batches_)};
  }

  LaneMask steps(const State<T>& measured, std::int64_t done, std::int64_t first,
                 std::int64_t count) override {
    constexpr std::int64_t steps_per_poll = 16;
    const State<T>& state = chain_ ? trained_ = chain_->trained(measured) : measured;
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
      const Batch rows = batch_of(row, std::min(batch_, rows_ - row), order, ++number);
      if (!std::exchange(has_gradient_, false)) {
        model_.gradient(point, rows, loss_.data(), gradient_.data());
      }
      diverged |= chain_ ? apply_transformed(state, point, rows) : apply_rule(state, point, number);
      if (number % steps_per_poll == 0) {
        pack_.host->poll();
      }
    }
    rows_done_ = end < rows_ ? end : 0;
    if (chain_) {
      chain_->show(measured);
    }
    if (takes_loss_now()) {
      std::ranges::copy(loss_, last_batch_loss_.begin());
      after_epoch(state, done + 1);
      if (schedule_watches_) {
        inform_schedule(measured, counts_steps_ ? number : done + 1);
      }
    }
    return diverged;
  }

  void measure(const State<T>& state, std::int64_t done, double* metrics) override {
    const std::int64_t passes_for_loss = !traits_.watches_loss ? 0 : shares_loss() ? 1 : done + 1;
    const double part = static_cast<double>(rows_done_) / rows_;
    const double probes = chain_ ? chain_->probes() * (done + part) : 0;
    const double stretch =
        static_cast<double>(rows_) / pack_.train_rows();  // above 1 only on a stream
    metrics = std::fill_n(metrics, width_, (done + passes_for_loss + part + probes) * stretch);
    metrics = std::copy_n(shown_group().state_array(state, traits_.weight_state),
                          traits_.trajectories.size() * width_, metrics);
    if (chain_) {
      chain_->measure(state, metrics);
    }
  }

  const T* train_loss(const State<T>& state) override {
    if (measures_apart()) {
      return nullptr;
    }
    if (shares_loss()) {
      find_gradient_ahead(state);
    }
    return shares_loss() || traits_.watches_loss ? loss_.data() : nullptr;
  }

  [[nodiscard]] const T* batch_loss() const override {
    return takes_loss_now() ? last_batch_loss_.data() : loss_.data();
  }

 private:
  [[nodiscard]] bool measures_apart() const { return chain_ && chain_->measures_apart(); }
  [[nodiscard]] State<T> trained(const State<T>& measured) const {
    return chain_ ? chain_->trained(measured) : measured;
  }

  /// Whose trajectories and rate are the rule's: the first without scales, or else the first.
  [[nodiscard]] const TrainedGroup<T>& shown_group() const {
    return *std::ranges::min_element(groups_, {}, &TrainedGroup<T>::is_scaled);
  }

  /// Whether the latest step ended an epoch, whose loss the rule or the schedule then takes.
  [[nodiscard]] bool takes_loss_now() const {
    return rows_done_ == 0 && (traits_.watches_loss || schedule_watches_);
  }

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

  void find_gradient_ahead(const State<T>& state) {
    if (!std::exchange(has_gradient_, true)) {
      model_.gradient(state.weights, {.count = rows_}, loss_.data(), gradient_.data());
    }
  }

  TRELLIS_INLINE LaneMask apply_rule(const State<T>& state, const T* point, std::int64_t number) {
    if (adjusts_) {
      adjust_gradient(point);
    }
    return only_rule_ ? only_rule_->step(state, number) : step_groups(state, number);
  }

  [[gnu::noinline]] LaneMask apply_transformed(const State<T>& state, const T* point, Batch rows) {
    LaneMask diverged = chain_->before_rule(state, point, rows);
    diverged |= apply_rule(state, point, rows.step);
    return diverged | chain_->after_rule(state, rows.step);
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
      find_gradient_ahead(state);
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
    if (split == Split::train && shares_loss() && !measures_apart()) {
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
  Buffer<T> last_batch_loss_;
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
  State<T> trained_;
  /// Null without transforms.
  std::unique_ptr<TransformChain<T>> chain_;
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
