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
        gradient_(gradient + first_),
        stretches_(decay_stretches(pack.settings, traits, parameters_.tensors, parameters_.count)) {
    if (is_scaled() || parameters_.is_exempt) {
      apply_scales(pack);
    }
    rule_ = make_rule({pack_, parameters_, gradient_, loss});
    decay_ = pack_.per_lane("weight_decay");
    const bool has_decay = std::ranges::any_of(decay_, [](T decay) { return decay != 0; });
    decays_ = has_decay && rule_->argument("weight_decay") == nullptr;
    if (has_decay && traits.decouples_decay != nullptr && rule_->argument("lr") != nullptr) {
      decoupled_rates_ = rule_->argument("lr")->data();
      for (const GroupTensor& tensor : group_tensors(parameters_.layers, parameters_.tensors)) {
        if (traits.decouples_decay(pack_.settings, tensor)) {
          decoupled_.push_back(tensor);
        }
      }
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
  [[nodiscard]] bool has_frozen() const { return frozen_ != 0; }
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

  /// Moves that point as far as the weights have moved from `before`, which are all the model's.
  TRELLIS_KERNEL void move_gradient_point(const State<T>& whole, const T* before) const {
    const auto move = [](Vec<T>& point, const Vec<T>& now, const Vec<T>& old) {
      point += now - old;
    };
    const T* const weights = part(whole).weights;
    for_each_group<T>(pack_.width(), [&](const LaneGroup<T>& lanes) {
      lanes.for_each(parameters_.count, move, state_array(whole, *traits_.gradient_at), weights,
                     before + first_);
    });
  }

  /// Copies its frozen lanes between two arrays that have all the model's weights.
  void keep_frozen(const T* from, T* to) const { copy_frozen(from + first_, to + first_); }

  /// Shrinks its part of all the `weights` as its rule's decoupled decay does.
  TRELLIS_KERNEL void apply_decoupled_decay(T* weights) const {
    for (const WeightRange& range : decoupled_) {
      for_each_group<T>(pack_.width(), [&](const LaneGroup<T>& lanes) {
        const Vec<T> kept = 1 - lanes.load(decoupled_rates_) * lanes.load(decay_.data());
        lanes.for_each(
            range.count, [&](Vec<T>& weight) { weight *= kept; },
            weights + first_ + range.first * pack_.width());
      });
    }
  }

  /// gradient ← shrink gradient + decay weights, where `weights` are all the model's.
  TRELLIS_INLINE void adjust_gradient(const LaneGroup<T>& lanes, const Vec<T>& shrink,
                                      const T* weights) const {
    using V = Vec<T>;
    for (const DecayStretch& stretch : stretches_) {
      const V decay = decays_ && !stretch.is_exempt ? lanes.load(decay_.data()) : V(0);
      // A lane without decay keeps even the sign of a zero, as it would with no such neighbour.
      const auto adjust = [&](V& g, const V& w) {
        g = select(decay == 0, shrink * g, fma(decay, w, shrink * g));
      };
      const std::size_t at = stretch.first * lanes.width();
      lanes.for_each(stretch.count, adjust, gradient_ + at, weights + first_ + at);
    }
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

  void apply_scales(const TrainingPack<T>& pack) {
    const auto scales = [&](std::string_view name) {
      return is_scaled() ? pack.template get<GroupScales>().scales(parameters_, name)
                         : pack.per_lane("", 1);
    };
    lr_scales_ = scales("lr_scale");
    const Buffer<T> decay_scales =
        parameters_.is_exempt ? pack.per_lane("", 0) : scales("decay_scale");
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
  std::vector<DecayStretch> stretches_;
  std::unique_ptr<GroupRule<T>> rule_;
  std::unique_ptr<Schedule<T>> schedule_;
  std::size_t schedule_offset_ = 0;
  T* rates_ = nullptr;
  Buffer<T> decay_;
  bool decays_ = false;
  /// The tensors that the rule multiplies by 1 - lr weight_decay, and that rate.
  std::vector<WeightRange> decoupled_;
  const T* decoupled_rates_ = nullptr;
  Buffer<T> lr_scales_;
  LaneMask frozen_ = 0;
  Buffer<T> held_;
};

}  // namespace trellis
