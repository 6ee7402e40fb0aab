#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include <trellis/interface/pack.hpp>

#include "engine/method.hpp"
#include "engine/start.hpp"
#include "graph/stored_order.hpp"
#include "sdk/precision.hpp"

namespace trellis {

/// The arrays that hold all that a pack's runs carry between steps.
template <class T>
class PackState {
 public:
  PackState(const Method& method, std::size_t width)
      : method_(method),
        width_(width),
        weights_(padded(method.model.weights) * width),
        model_(method.model.state * width),
        optimizer_(method.optimizer.state * width),
        scalars_(method.optimizer.scalars * width),
        best_weights_(method.has_patience ? weights_.size() : 0),
        best_model_(method.keeps_best_state() ? model_.size() : 0),
        epoch_start_(method.keeps_epoch_start() ? weights_.size() : 0),
        update_(method.instruments.any_monitor(&MonitorPlan::needs_update) ? weights_.size() : 0),
        batch_losses_(method.instruments.batch_losses() * width),
        best_update_(method.has_patience ? update_.size() : 0),
        best_batch_losses_(method.has_patience ? batch_losses_.size() : 0),
        best_(2 * width) {}

  [[nodiscard]] State<T> view() {
    return {weights_.data(), model_.data(), optimizer_.data(), scalars_.data()};
  }

  /// The lanes in which a step has diverged. They go on to the end of their tick.
  LaneMask diverged = 0;

  void keep_epoch_start() {
    std::copy_n(weights_.begin(), epoch_start_.size(), epoch_start_.begin());
  }
  void rewind_to_epoch_start() { std::ranges::copy(epoch_start_, weights_.begin()); }

  [[nodiscard]] bool keeps_update() const { return !update_.empty(); }
  /// These two stand around a step, and leave its `update`.
  void begin_update() { std::copy_n(weights_.begin(), update_.size(), update_.begin()); }
  void end_update() {
    std::transform(update_.begin(), update_.end(), weights_.begin(), update_.begin(),
                   [](T before, T after) { return after - before; });
  }
  [[nodiscard]] const T* update() const { return update_.data(); }

  [[nodiscard]] bool keeps_batch_losses() const { return !batch_losses_.empty(); }
  /// The place, as [lane], of a recent step's loss. Steps count from 0.
  [[nodiscard]] T* batch_loss(std::int64_t step) {
    return &batch_losses_[step * width_ % batch_losses_.size()];
  }

  /// The best value so far of the watched metric, with the sign that makes lower better; its tick.
  [[nodiscard]] double best_cost(std::size_t lane) const { return best_[lane]; }
  [[nodiscard]] double best_tick(std::size_t lane) const { return best_[width_ + lane]; }
  /// If the lanes `are_all` that still train, the others may be overwritten.
  void keep_as_best(LaneMask lanes, bool are_all, auto cost_of, std::int64_t tick) {
    for_each_lane(lanes, [&](std::size_t lane) {
      best_[lane] = cost_of(lane);
      best_[width_ + lane] = tick;
    });
    for_each_with_best([&](const Buffer<T>& array, Buffer<T>& best) {
      if (are_all) {
        std::copy_n(array.begin(), best.size(), best.begin());
      } else {
        copy_lanes(lanes, array, best);
      }
    });
  }
  /// What monitors see of the steps before the weights goes back with them.
  void restore_best_weights(LaneMask lanes) {
    for_each_with_best(
        [&](Buffer<T>& array, const Buffer<T>& best) { copy_lanes(lanes, best, array); });
    restored_ |= lanes;
  }
  /// The steps that lie behind a lane's weights, in a pack that has taken `steps`.
  [[nodiscard]] std::int64_t steps_of(std::size_t lane, std::int64_t steps) const {
    const std::int64_t each = method_.counts_steps ? 1 : method_.optimizer.steps_per_epoch;
    return (restored_ & lane_bit(lane)) != 0 ? std::llround(best_tick(lane)) * each : steps;
  }

  /// The lanes in which some weight is not finite.
  [[nodiscard]] LaneMask not_finite() const {
    const std::size_t size = method_.model.weights * width_;
    const T* const numbers = weights_.data();
    std::array<T, most_lanes> faults{};
    std::size_t first = 0;
    for (; first + faults.size() <= size; first += faults.size()) {
      for (std::size_t at = 0; at < faults.size(); ++at) {
        faults[at] += 0 * numbers[first + at];
      }
    }
    LaneMask lanes = 0;
    for (std::size_t at = 0; at < faults.size(); ++at) {
      if (faults[at] != 0 || (first + at < size && !std::isfinite(numbers[first + at]))) {
        lanes |= lane_bit(at % width_);
      }
    }
    return lanes;
  }

  /// Copies the weights of each of `lanes`, in stored order, to the vector `place_of(lane)`.
  void copy_weights(LaneMask lanes, auto place_of) const {
    std::array<double*, most_lanes> places;
    for_each_lane(lanes, [&](std::size_t lane) {
      std::vector<double>& place = place_of(lane);
      place.resize(method_.model.weights);
      places[lane] = place.data();
    });
    for_each_weight_stretch(
        method_.model.layers, method_.model.weights,
        [&, width = width_, all = weights_.data()](const WeightStretch& stretch) {
          const std::size_t stride = stretch.stride * width;
          if (std::is_same_v<T, float> && stride == 1) {
            return widen_floats(all + stretch.packed, {places[0] + stretch.stored, stretch.count});
          }
          for_each_lane(lanes, [&](std::size_t lane) {
            const T* const from = all + stretch.packed * width + lane;
            double* const to = places[lane] + stretch.stored;
            _Pragma("GCC unroll 8") for (std::size_t at = 0; at < stretch.count; ++at) {
              to[at] = from[at * stride];
            }
          });
        });
  }

  /// Puts what a run takes from trained weights over what its model has started with.
  void take(std::size_t lane, const Start& start, std::size_t run) {
    std::vector<double> weights;
    copy_weights(lane_bit(lane), [&](std::size_t) -> auto& { return weights; });
    std::vector<double> state(method_.model.state);
    for (std::size_t index = 0; index < state.size(); ++index) {
      state[index] = model_[index * width_ + lane];
    }
    start.copy(run, weights, state);
    for_each_stored_weight(method_.model.layers, weights.size(),
                           [&](std::size_t stored, std::size_t packed) {
                             weights_[packed * width_ + lane] = static_cast<T>(weights[stored]);
                           });
    for (std::size_t index = 0; index < state.size(); ++index) {
      model_[index * width_ + lane] = static_cast<T>(state[index]);
    }
  }

  [[nodiscard]] std::vector<double> save(std::size_t lane) {
    std::vector<double> saved(saved_size());
    for_each_number(lane, [next = saved.begin()](double number) mutable { *next++ = number; });
    saved.back() = (diverged & lane_bit(lane)) != 0 ? 1 : 0;
    return saved;
  }
  void load(std::size_t lane, const std::vector<double>& saved) {
    if (saved.size() != saved_size()) {
      throw std::runtime_error("a checkpoint does not match its run");
    }
    for_each_number(lane, [next = saved.begin()](auto& number) mutable { number = *next++; });
    diverged |= saved.back() != 0 ? lane_bit(lane) : 0;
  }

 private:
  void for_each_with_best(auto visit) {
    visit(weights_, best_weights_);
    for (const auto& [array, best] : {std::pair{&model_, &best_model_},
                                      {&update_, &best_update_},
                                      {&batch_losses_, &best_batch_losses_}}) {
      if (!best->empty()) {
        visit(*array, *best);
      }
    }
  }
  void for_each_array(auto visit) {
    for (Buffer<T>* array :
         {&weights_, &model_, &optimizer_, &best_weights_, &best_model_, &epoch_start_, &update_,
          &batch_losses_, &best_update_, &best_batch_losses_}) {
      visit(*array);
    }
    visit(scalars_);
    visit(best_);
  }
  [[nodiscard]] std::size_t saved_size() {
    std::size_t size = 1;
    for_each_array([&](const auto& array) { size += array.size() / width_; });
    return size;
  }
  void for_each_number(std::size_t lane, auto visit) {
    for_each_array([&](auto& array) {
      for (std::size_t at = lane; at < array.size(); at += width_) {
        visit(array[at]);
      }
    });
  }

  void copy_lanes(LaneMask lanes, const Buffer<T>& from, Buffer<T>& to) const {
    for_each_lane(lanes, [&](std::size_t lane) {
      for (std::size_t at = lane; at < std::min(from.size(), to.size()); at += width_) {
        to[at] = from[at];
      }
    });
  }

  const Method& method_;
  std::size_t width_;
  Buffer<T> weights_;
  Buffer<T> model_;
  Buffer<T> optimizer_;
  Buffer<double> scalars_;
  Buffer<T> best_weights_;
  Buffer<T> best_model_;
  Buffer<T> epoch_start_;
  Buffer<T> update_;
  Buffer<T> batch_losses_;
  Buffer<T> best_update_;
  Buffer<T> best_batch_losses_;
  Buffer<double> best_;
  LaneMask restored_ = 0;
};

}  // namespace trellis
