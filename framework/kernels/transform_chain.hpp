#pragma once

#include <algorithm>
#include <list>

#include <trellis/calls.hpp>
#include <trellis/interface/transform.hpp>

#include "kernels/trained_group.hpp"

namespace trellis {

/// A pack's transforms, and all that happens between them and the rule.
///
/// They see the whole model. A frozen weight has no gradient for them, and cannot be moved.
template <class T>
class TransformChain {
 public:
  /// All that it is given must outlive it. `rates` are null if the rule has none.
  TransformChain(const TrainingPack<T>& pack, TransformPlan plan, const RuleTraits& rule,
                 const std::list<TrainedGroup<T>>& groups, T* gradient, const T* loss,
                 const T* rates)
      : plan_(std::move(plan)),
        pack_(pack),
        groups_(groups),
        gradient_(gradient),
        size_(pack.plan->weights * pack.width()),
        no_rates_(pack.per_lane("", elementary::not_a_number)),
        rates_(rates != nullptr ? rates : no_rates_.data()),
        has_frozen_(std::ranges::any_of(groups, &TrainedGroup<T>::has_frozen)),
        changes_update_(plan_.count(Stage::update) > 0),
        moves_point_(rule.gradient_at && (changes_update_ || plan_.count(Stage::weights) > 0)),
        before_(weight_array(changes_update_ || plan_.count(Stage::probe) > 0)),
        after_rule_(weight_array(moves_point_)),
        held_(weight_array(has_frozen_)),
        zeros_(weight_array(has_frozen_)),
        probe_loss_(pack.width()) {
    give_lanes_arguments();
    for (const PlannedTransform& planned : plan_.transforms) {
      Link& link = links_.emplace_back(planned, pack_.under(planned.scope));
      link.transform =
          planned.plugin->create({link.pack, planned.parameters, gradient, loss}, planned.draws);
      if (planned.plugin->measured) {
        measured_offset_ = planned.parameters.state_offset +
                           *planned.plugin->measured * padded(pack.plan->weights);
      }
    }
  }
  // Its transforms point into it.
  TransformChain(const TransformChain&) = delete;
  TransformChain& operator=(const TransformChain&) = delete;

  /// The gradients that it takes in each step.
  [[nodiscard]] std::size_t probes() const { return plan_.count(Stage::probe); }
  /// Whether `State::weights`, which are always the measured ones, differ from the trained ones.
  [[nodiscard]] bool measures_apart() const { return plan_.trained_offset.has_value(); }
  /// The state as the rule and the functions below take it: with the trained weights.
  [[nodiscard]] State<T> trained(State<T> state) const {
    state.weights = measures_apart() ? element(state, *plan_.trained_offset) : state.weights;
    return state;
  }
  /// Brings the measured weights up to date.
  void show(const State<T>& measured) const {
    if (measures_apart()) {
      std::copy_n(element(measured, measured_offset_), size_, measured.weights);
      keep_frozen(trained(measured).weights, measured.weights);
    }
  }

  void start(const State<T>& measured) {
    if (measures_apart()) {
      std::copy_n(measured.weights, size_, trained(measured).weights);
      std::copy_n(measured.weights, size_, element(measured, measured_offset_));
    }
    const State<T> state = trained(measured);
    keep_frozen(state.weights, held_.data());
    change_weights(Stage::start, state, 0);
    show(measured);
  }

  /// Changes the gradient of `rows`, which was taken at `point`. Returns the lanes that diverged.
  LaneMask before_rule(const State<T>& state, const T* point, const Batch& rows) {
    LaneMask diverged = 0;
    keep_frozen(gradient_, held_.data());
    for (Link& link : links_) {
      if (link.acts_in(Stage::probe)) {
        diverged |= probe(link, state, point, rows);
      }
      if (link.acts_in(Stage::gradient)) {
        keep_frozen(zeros_.data(), gradient_);
        diverged |= apply(link, Stage::gradient, state, const_cast<T*>(point), rows.step);
      }
    }
    keep_frozen(held_.data(), gradient_);  // clipping counts it, as it does without transforms
    if (changes_update_) {
      std::copy_n(state.weights, size_, before_.data());
    }
    return diverged;
  }

  LaneMask after_rule(const State<T>& state, std::int64_t number) {
    keep_frozen(state.weights, held_.data());
    keep_frozen(zeros_.data(), gradient_);
    if (moves_point_) {
      std::copy_n(state.weights, size_, after_rule_.data());
    }
    LaneMask diverged = changes_update_ ? change_update(state, number) : 0;
    diverged |= change_weights(Stage::weights, state, number);
    if (moves_point_) {
      for (const TrainedGroup<T>& group : groups_) {
        group.move_gradient_point(state, after_rule_.data());
      }
    }
    return diverged;
  }

  /// Writes their trajectories as [metric][lane].
  void measure(const State<T>& state, double* metrics) const {
    for (const PlannedTransform& planned : plan_.transforms) {
      const RuleTraits& traits = planned.plugin->traits;
      const std::size_t offset =
          planned.parameters.state_offset + traits.weight_state * padded(pack_.plan->weights);
      metrics =
          std::copy_n(element(state, offset), traits.trajectories.size() * pack_.width(), metrics);
    }
  }

 private:
  using V = Vec<T>;

  struct Link {
    Link(const PlannedTransform& call, Pack<T> view) : planned(call), pack(std::move(view)) {}

    [[nodiscard]] bool acts_in(Stage stage) const { return planned.plugin->acts_in(stage); }

    const PlannedTransform& planned;
    Pack<T> pack;
    std::unique_ptr<Transform<T>> transform;
  };

  [[nodiscard]] Buffer<T> weight_array(bool is_needed) const {
    return is_needed ? Buffer<T>(padded(pack_.plan->weights) * pack_.width()) : Buffer<T>();
  }
  [[nodiscard]] T* element(const State<T>& state, std::size_t offset) const {
    return state.optimizer + offset * pack_.width();
  }

  void give_lanes_arguments() {
    const auto with_arguments = [&](const Settings& settings) {
      return read_calls(settings, transforms_parameter(), *pack_.catalog).settings;
    };
    lanes_.assign(pack_.lanes.begin(), pack_.lanes.end());
    for (std::size_t lane = 0; lane < lanes_.size(); ++lane) {
      const bool repeats =
          lane > 0 && &lanes_[lane].settings.values() == &lanes_[lane - 1].settings.values();
      lanes_[lane].settings =
          repeats ? lanes_[lane - 1].settings : with_arguments(pack_.settings_of(lane));
    }
    pack_.lanes = lanes_;
    pack_.settings = lanes_[0].settings;
  }

  void keep_frozen(const T* from, T* to) const {
    if (has_frozen_) {
      for (const TrainedGroup<T>& group : groups_) {
        group.keep_frozen(from, to);
      }
    }
  }

  LaneMask apply(Link& link, Stage stage, const State<T>& state, T* weights, std::int64_t number,
                 T* update = nullptr) {
    T* const own = element(state, link.planned.parameters.state_offset);
    return link.transform->apply(stage, {weights, gradient_, update, own, rates_}, number);
  }

  /// The same `rows` give the same dropout masks. Running statistics change only once a step.
  LaneMask probe(Link& link, const State<T>& state, const T* point, const Batch& rows) {
    T* const moved = before_.data();
    std::copy_n(point, size_, moved);
    keep_frozen(zeros_.data(), gradient_);
    const LaneMask diverged = apply(link, Stage::probe, state, moved, rows.step);
    keep_frozen(point, moved);
    const std::size_t statistics =
        pack_.plan->has_training_mode ? pack_.plan->state * pack_.width() : 0;
    std::copy_n(state.model, statistics, statistics_.reserve(statistics));
    pack_.template get<Gradients>().gradient(moved, rows, probe_loss_.data(), gradient_);
    std::copy_n(statistics_.data(), statistics, state.model);
    keep_frozen(gradient_, held_.data());
    return diverged;
  }

  /// Meanwhile the weights' own array holds the update, and `before_` what it is added to.
  TRELLIS_KERNEL LaneMask change_update(const State<T>& state, std::int64_t number) {
    const auto for_each_weight = [&](auto change) {
      for_each_group<T>(pack_.width(), [&](const LaneGroup<T>& lanes) {
        lanes.for_each(pack_.plan->weights, change, state.weights, std::as_const(before_).data());
      });
    };
    for (const TrainedGroup<T>& group : groups_) {
      group.apply_decoupled_decay(before_.data());
    }
    for_each_weight([](V& weight, const V& before) { weight -= before; });
    LaneMask diverged = 0;
    for (Link& link : links_) {
      if (link.acts_in(Stage::update)) {
        diverged |= apply(link, Stage::update, state, before_.data(), number, state.weights);
        keep_frozen(zeros_.data(), state.weights);
      }
    }
    for_each_weight([](V& update, const V& before) { update += before; });
    keep_frozen(held_.data(), state.weights);
    return diverged;
  }

  LaneMask change_weights(Stage stage, const State<T>& state, std::int64_t number) {
    LaneMask diverged = 0;
    for (Link& link : links_) {
      if (link.acts_in(stage)) {
        diverged |= apply(link, stage, state, state.weights, number);
        keep_frozen(held_.data(), state.weights);
      }
    }
    return diverged;
  }

  TransformPlan plan_;
  std::vector<Lane<T>> lanes_;
  TrainingPack<T> pack_;
  const std::list<TrainedGroup<T>>& groups_;
  T* gradient_;
  std::size_t size_;
  Buffer<T> no_rates_;
  const T* rates_;
  bool has_frozen_;
  bool changes_update_;
  /// Whether the rule takes its gradient elsewhere, and that point must follow the weights.
  bool moves_point_;
  std::size_t measured_offset_ = 0;
  /// The weights before the rule's step, or those that a probe moves.
  Buffer<T> before_;
  Buffer<T> after_rule_;
  /// What is to be put back for the frozen weights.
  Buffer<T> held_;
  Buffer<T> zeros_;
  Buffer<T> probe_loss_;
  Buffer<T> statistics_;
  std::list<Link> links_;
};

}  // namespace trellis
