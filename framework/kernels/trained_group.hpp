#pragma once

#include <algorithm>
#include <limits>

#include <trellis/descent.hpp>
#include <trellis/interface/schedule.hpp>
#include <trellis/lanes.hpp>

namespace trellis {

/// A parameter group in training. To its rule and its schedule it is a whole model, in a pack whose
/// `lr` and `weight_decay` are scaled.
template <class T>
class TrainedGroup {
 public:
  /// `gradient` is that of all the weights.
  TrainedGroup(const TrainingPack<T>& pack, ParameterGroup parameters, const RuleTraits& traits,
               GroupRuleMaker<T> make_rule, T* gradient, const T* loss)
      : parameters_(std::move(parameters)),
        traits_(traits),
        pack_(pack),
        first_(parameters_.offset * pack.width()),
        gradient_(gradient + first_) {
    if (is_scaled()) {
      apply_scales(pack.template get<GroupScales>());
    }
    rule_ = make_rule({pack_, parameters_, gradient_, loss});
    if (rule_->argument("weight_decay") == nullptr) {
      coupled_decay_ = pack_.per_lane("weight_decay");
      decays_ = std::ranges::any_of(coupled_decay_, [](T decay) { return decay != 0; });
    }
    if (Buffer<T>* rates = rule_->argument("lr"); rates && !pack_.settings.is("schedule", "none")) {
      schedule_ = pack_.template chosen<SchedulePlugin>("schedule").create(pack_.under("schedule"));
      schedule_offset_ = parameters_.index * schedule_state_size(pack_) * pack_.width();
      rates_ = rates->data();
    }
  }
  // Its rule points into it.
  TrainedGroup(const TrainedGroup&) = delete;
  TrainedGroup& operator=(const TrainedGroup&) = delete;

  [[nodiscard]] bool is_scaled() const { return !parameters_.scope.empty(); }
  /// Whether some lane adds its decay to the gradient.
  [[nodiscard]] bool decays() const { return decays_; }
  [[nodiscard]] GroupRule<T>& rule() const { return *rule_; }

  /// The rule's `index`-th number a weight; the one past the last starts its numbers a run.
  [[nodiscard]] T* state_array(const State<T>& whole, std::size_t index) const {
    return part(whole).optimizer + index * padded(parameters_.count) * pack_.width();
  }

  void follow_schedule(const State<T>& whole, std::int64_t tick) {
    if (schedule_) {
      schedule_->rates(tick, schedule_state(whole), rates_);
    }
  }
  /// See `Schedule::after_pass`.
  void inform_schedule(const State<T>& whole, std::int64_t tick, std::int64_t length,
                       const T* loss) {
    schedule_->after_pass(tick, length, loss, schedule_state(whole));
  }

  void start(const State<T>& whole) {
    holding_frozen(part(whole).weights, [&] { rule_->start(part(whole)); });
  }

  LaneMask step(const State<T>& whole, std::int64_t number) {
    LaneMask diverged = 0;
    // Only a trajectory could show what the rule does for a frozen lane.
    if (frozen_ != first_lanes(pack_.width()) || !traits_.trajectories.empty()) {
      holding_frozen(part(whole).weights, [&] { diverged = rule_->step(part(whole), number); });
    }
    return diverged & ~frozen_;
  }

  void after_epoch(const State<T>& whole, std::int64_t done) {
    rule_->after_epoch(part(whole), done);
  }

  /// Writes its part of the `point` at which a rule with `gradient_at` takes gradients.
  void write_gradient_point(const State<T>& whole, T* point) const {
    std::copy_n(state_array(whole, *traits_.gradient_at), size(), point + first_);
    copy_frozen(part(whole).weights, point + first_);
  }

  /// gradient ← shrink gradient + decay weights, where `weights` are all the model's.
  TRELLIS_INLINE void adjust_gradient(const LaneGroup<T>& lanes, const Vec<T>& shrink,
                                      const T* weights) const {
    using V = Vec<T>;
    const V decay = decays_ ? lanes.load(coupled_decay_.data()) : V(0);
    // A lane without decay keeps even the sign of a zero, as it would with no such neighbour.
    const auto adjust = [&](V& g, const V& w) {
      g = select(decay == 0, shrink * g, fma(decay, w, shrink * g));
    };
    lanes.for_each(parameters_.count, adjust, gradient_, weights + first_);
  }

 private:
  [[nodiscard]] std::size_t size() const { return parameters_.count * pack_.width(); }
  [[nodiscard]] State<T> part(const State<T>& whole) const {
    return {.weights = whole.weights + first_,
            .optimizer = whole.optimizer + parameters_.state_offset * pack_.width()};
  }

  [[nodiscard]] double* schedule_state(const State<T>& whole) const {
    return whole.scalars + schedule_offset_;
  }

  void apply_scales(const GroupScales<T>& model) {
    lr_scales_ = model.scales(parameters_, "lr_scale");
    const Buffer<T> decay_scales = model.scales(parameters_, "decay_scale");
    lanes_.assign(pack_.lanes.begin(), pack_.lanes.end());
    for (std::size_t lane = 0; lane < lanes_.size(); ++lane) {
      const Settings own = pack_.settings_of(lane);
      Settings::DerivedValues scaled;
      for (const auto& [name, scale] :
           {std::pair{"lr", lr_scales_[lane]}, {"weight_decay", decay_scales[lane]}}) {
        if (own.has(name)) {
          const double value = own.real_or(name, 0) * scale;
          scaled[own.key(name)] = {
              number_text(std::min(value, std::numeric_limits<double>::max()))};
        }
      }
      lanes_[lane].settings = lanes_[lane].settings.with(std::move(scaled));
      frozen_ |= lr_scales_[lane] == 0 ? lane_bit(lane) : 0;
    }
    pack_.lanes = lanes_;
  }

  /// A rate of 0 does not stop every rule, so frozen lanes get their weights back.
  void holding_frozen(T* weights, auto change) {
    if (frozen_ != 0) {
      std::copy_n(weights, size(), held_.reserve(size()));
    }
    change();
    copy_frozen(held_.data(), weights);
  }

  TRELLIS_KERNEL void copy_frozen(const T* from, T* to) const {
    if (frozen_ == 0) {
      return;
    }
    for_each_group<T>(pack_.width(), [&](const LaneGroup<T>& lanes) {
      const Vec<T> scale = lanes.load(lr_scales_.data());
      const auto copy = [&](Vec<T>& weight, const Vec<T>& held) {
        weight = select(scale == 0, held, weight);
      };
      lanes.for_each(parameters_.count, copy, to, from);
    });
  }

  ParameterGroup parameters_;
  RuleTraits traits_;
  std::vector<Lane<T>> lanes_;
  Pack<T> pack_;
  /// Where it starts in an array of [weight][lane].
  std::size_t first_;
  T* gradient_;
  std::unique_ptr<GroupRule<T>> rule_;
  std::unique_ptr<Schedule<T>> schedule_;
  std::size_t schedule_offset_ = 0;
  T* rates_ = nullptr;
  Buffer<T> coupled_decay_;
  bool decays_ = false;
  Buffer<T> lr_scales_;
  LaneMask frozen_ = 0;
  Buffer<T> held_;
};

}  // namespace trellis
