#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

#include <fmt/format.h>

#include "engine/pack_state.hpp"
#include "engine/twin.hpp"

namespace trellis {

/// Where a pack stands, and the training rows that its runs are measured on.
struct Moment {
  std::int64_t epoch = 0;
  std::int64_t step = 0;
  Batch rows;
  /// What makes the loss of those rows stand for that of all.
  double loss_factor = 1;
};

/// Shows a pack's runs to the monitors, one at a time.
template <class T>
class Monitoring final : MonitoredRun {
 public:
  /// It refers to all its arguments.
  Monitoring(const Method& method, const Pack<T>& pack, Model<T>& model, PackState<T>& state)
      : method_(method), pack_(pack), model_(model), state_(state), twins_(pack.width()) {
    for (const PlannedMonitor& monitor : method.instruments.monitors) {
      functions_.push_back(monitor.monitor().bind(monitor.arguments));
      numbers_.emplace_back(pack.width());
    }
  }

  /// Writes the numbers of all monitors, or of the `only` one, as [number][lane].
  void measure(const Moment& moment, LaneMask lanes, double* values,
               const InstrumentCall* only = nullptr) {
    begin(moment);
    const auto& monitors = method_.instruments.monitors;
    const auto is_wanted = [&](const PlannedMonitor& monitor) {
      return !monitor.plan.names.empty() && (only == nullptr || only == &monitor);
    };
    std::size_t runs = 0;
    for_each_lane(lanes, [&](std::size_t lane) {
      turn_to(lane);
      for (const PlannedMonitor& monitor : monitors) {
        if (is_wanted(monitor)) {
          call(monitor, runs);
        }
      }
      ++runs;
    });
    for (const PlannedMonitor& monitor : monitors) {
      const std::size_t count = monitor.plan.names.size();
      if (is_wanted(monitor)) {
        for_each_lane(lanes, [&, run = finish(monitor, runs, count)](std::size_t lane) mutable {
          for (std::size_t index = 0; index < count; ++index) {
            values[index * pack_.width() + lane] = static_cast<T>((*run)[index]);
          }
          ++run;
        });
      }
      values += count * pack_.width();
    }
  }

  /// Appends to the `history` what its monitor gives, at the moment of the last `measure`.
  void append_history(std::size_t lane, std::vector<double>& history) {
    turn_to(lane);
    const PlannedMonitor& monitor = *std::ranges::find_if(
        method_.instruments.monitors, [](const auto& each) { return each.plan.is_weight_history; });
    call(monitor, 0);
    std::ranges::transform(*finish(monitor, 1, method_.model.weights), std::back_inserter(history),
                           [](double number) { return static_cast<T>(number); });
  }

 private:
  [[nodiscard]] const ModelPlan& model() const override { return method_.model; }
  [[nodiscard]] Random random() const override {
    // Past the positions that the engine itself draws from.
    return {pack_.lanes[lane_].seed, Stream::analysis, (std::uint64_t{1} << 32U) + step_};
  }

  ValueSpan weights() override {
    return of_lane(state_.view().weights, method_.model.weights, weights_);
  }

  ValueSpan gradient() override {
    if (!std::exchange(has_gradient_, true)) {
      require(offers(method_.model, Gradients<T>::offer_name), "needs_gradient");
      std::array<T, most_lanes> loss;
      model_.template find<Gradients<T>>()->gradient(
          state_.view().weights, moment_.rows, loss.data(),
          gradients_.reserve(padded(method_.model.weights) * pack_.width()));
    }
    of_lane(gradients_.data(), method_.model.weights, gradient_);
    if (const double factor = moment_.loss_factor; factor != 1) {
      std::ranges::for_each(gradient_, [&](double& slope) { slope *= factor; });
    }
    return gradient_;
  }

  ValueSpan update() override {
    require(current_->plan.needs_update, "needs_update");
    return of_lane(state_.update(), step_ > 0 ? method_.model.weights : 0, update_);
  }

  ValueSpan batch_losses(std::size_t count) override {
    require(count <= current_->plan.batch_losses, "batch_losses");
    losses_.resize(std::min<std::size_t>(count, step_));
    std::int64_t step = step_ - std::ssize(losses_);
    std::ranges::generate(losses_, [&] { return state_.batch_loss(step++)[lane_]; });
    return losses_;
  }

  Values gradient_at(ValueSpan weights) override {
    require(current_->plan.needs_gradient, "needs_gradient");
    return twin().gradient_at(weights);
  }
  Values hessian_product(ValueSpan direction) override {
    require(current_->plan.needs_gradient, "needs_gradient");
    return twin().hessian_product(direction);
  }
  void for_each_output(std::size_t layer, const OutputVisitor& visit) override {
    require(current_->plan.needs_layers, "needs_layers");
    twin().for_each_output(layer, visit);
  }

  void begin(const Moment& moment) {
    moment_ = moment;
    has_gradient_ = false;
  }
  void turn_to(std::size_t lane) {
    lane_ = lane;
    step_ = state_.steps_of(lane, moment_.step);
    is_twin_current_ = false;
  }

  [[nodiscard]] std::size_t place_of(const PlannedMonitor& monitor) const {
    return &monitor - method_.instruments.monitors.data();
  }

  /// `run` counts the runs that are measured together.
  void call(const PlannedMonitor& monitor, std::size_t run) {
    current_ = &monitor;
    functions_[place_of(monitor)](*this, numbers_[place_of(monitor)][run]);
  }

  /// The `count` numbers of each of the first `runs`.
  const Values* finish(const PlannedMonitor& monitor, std::size_t runs, std::size_t count) {
    const std::span all(numbers_[place_of(monitor)].data(), runs);
    monitor.monitor().finish_together(all);
    for (const Values& numbers : all) {
      if (numbers.size() != count) {
        throw std::runtime_error(fmt::format("the monitor {} gave {}, but its plan names {}",
                                             monitor.name, counted(numbers.size(), "number"),
                                             count));
      }
    }
    return all.data();
  }

  void require(bool is_planned, const char* field) const {
    if (!is_planned) {
      throw std::runtime_error(
          fmt::format("the monitor {} must set `{}` in its `plan`", current_->name, field));
    }
  }

  ValueSpan of_lane(const T* all, std::size_t count, Values& own) const {
    own.resize(count);
    const std::size_t width = pack_.width();
    for (std::size_t index = 0; index < count; ++index) {
      own[index] = all[index * width + lane_];
    }
    return own;
  }

  Twin& twin() {
    std::unique_ptr<Twin>& twin = twins_[lane_];
    if (!twin) {
      const Lane<T>& lane = pack_.lanes[lane_];
      twin = std::make_unique<Twin>(method_, pack_,
                                    Lane<double>{lane.settings, lane.seed, in_float64(lane.data)},
                                    pack_.host);
    }
    if (!std::exchange(is_twin_current_, true)) {
      Values state;
      twin->move_to(weights(), of_lane(state_.view().model, method_.model.state, state),
                    moment_.epoch, moment_.rows, moment_.loss_factor);
    }
    return *twin;
  }

  std::shared_ptr<const Data<double>> in_float64(const std::shared_ptr<const Data<T>>& data) {
    if constexpr (std::is_same_v<T, double>) {
      return data;
    } else {
      auto& wide = widened_[data.get()];
      return wide ? wide : wide = widened(*data);
    }
  }

  const Method& method_;
  const Pack<T>& pack_;
  Model<T>& model_;
  PackState<T>& state_;
  std::vector<MonitorPlugin::Function> functions_;
  std::vector<std::unique_ptr<Twin>> twins_;
  std::map<const Data<T>*, std::shared_ptr<const Data<double>>> widened_;

  Moment moment_;
  /// The whole pack's, found when first asked for.
  Buffer<T> gradients_;
  bool has_gradient_ = false;
  std::size_t lane_ = 0;
  std::int64_t step_ = 0;
  bool is_twin_current_ = false;
  const PlannedMonitor* current_ = nullptr;

  /// [monitor][run]
  std::vector<std::vector<Values>> numbers_;
  Values weights_;
  Values gradient_;
  Values update_;
  Values losses_;
};

}  // namespace trellis
