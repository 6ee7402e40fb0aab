#pragma once

#include <algorithm>
#include <cmath>

#include <trellis/interface/offers.hpp>
#include <trellis/interface/optimizer.hpp>
#include <trellis/lanes.hpp>

/// What the solvers share. Their vectors are worked on in lanes, and their decisions run by run.
namespace solvers {

using namespace trellis;

/// A number a lane.
using Numbers = std::array<double, most_lanes>;

inline Parameters solver_parameters(Parameters own) {
  return combine(
      combine(
          std::move(own),
          {Real{"tolerance_grad", 1e-7,
                "End as `converged` once no element of the gradient exceeds this", non_negative},
           Real{"tolerance_change", 0,
                "End as `converged` once a step lowers the loss by less than this", non_negative}}),
      length_parameters(1000));
}

/// The base of an optimizer whose epoch is one iteration on all training rows.
///
/// Its state is the loss, its other numbers a run, and then its vectors. Its first scalars are the
/// plan's metrics, of which the very first counts evaluations.
template <class T>
class Solver : public Optimizer<T> {
 public:
  void measure(const State<T>& state, std::int64_t /*done*/, double* metrics) override {
    std::copy_n(state.scalars, layout_.metrics.size() * width_, metrics);
  }
  const T* train_loss(const State<T>& state) override { return state.optimizer; }

 protected:
  using V = Vec<T>;

  struct Layout {
    std::size_t numbers = 1;
    std::size_t vectors = 0;
    std::size_t scalars = 1;
    std::vector<Metric> metrics{evaluations_metric};
  };

  /// `passes` estimates the evaluations of an epoch.
  static OptimizerPlan plan_of(const Problem& problem, const ModelPlan& model, const Layout& layout,
                               double passes) {
    // Lanes wait for the one that needs the most trials, so a pack is a single vector.
    constexpr std::size_t fewest_lanes = 2;
    return {.epochs = problem.settings.integer(problem.length_key()),
            .state = padded(layout.numbers) + layout.vectors * padded(model.weights),
            .scalars = layout.scalars,
            .scratch = 3 * model.weights + problem.train_rows(),
            .metrics = layout.metrics,
            .epoch_cost = passes * model.pass_cost + 0.2 * layout.vectors * model.weights + 50,
            .lanes = fewest_lanes,
            .ends_early = true};
  }

  Solver(const TrainingPack<T>& pack, Layout layout)
      : host_(*pack.host),
        width_(pack.width()),
        size_(pack.plan->weights),
        rows_(pack.train_rows()),
        trial_(new_vector()),
        trial_loss_(width_),
        layout_(std::move(layout)),
        tolerance_grad_(pack.per_lane("tolerance_grad")),
        tolerance_change_(pack.per_lane("tolerance_change")) {}

  [[nodiscard]] Buffer<T> new_vector() const { return Buffer<T>(padded(size_) * width_); }
  [[nodiscard]] T* vector(const State<T>& state, std::size_t index) const {
    return state.optimizer + (padded(layout_.numbers) + index * padded(size_)) * width_;
  }
  [[nodiscard]] double* scalars(const State<T>& state, std::size_t index) const {
    return state.scalars + index * width_;
  }
  void count(const State<T>& state, LaneMask lanes, std::size_t counter = 0) const {
    for_each_lane(lanes, [&](std::size_t lane) { ++scalars(state, counter)[lane]; });
    host_.poll();
  }

  [[gnu::noinline]] TRELLIS_KERNEL static V dot(LaneGroup<T> group, std::size_t count, const T* a,
                                                const T* b) {
    return group.dot(count, a, b);
  }
  /// y ← y + factor x
  [[gnu::noinline]] TRELLIS_KERNEL static void add(LaneGroup<T> group, std::size_t count, V factor,
                                                   const T* x, T* y) {
    group.for_each(
        count, [=](V& sum, const V& term) { sum = fma(factor, term, sum); }, y, x);
  }

  [[nodiscard]] Numbers dot(const T* a, const T* b) const {
    Numbers products{};
    for_each_group<T>(width_, [&](const LaneGroup<T>& group) {
      std::ranges::copy(dot(group, size_, a, b).numbers(), &products[group.first_lane()]);
    });
    return products;
  }

  /// result ← sign x + factors y, where the result may be x or y.
  [[gnu::noinline]] TRELLIS_KERNEL void mix(T* result, T sign, const T* x, const Numbers& factors,
                                            const T* y) const {
    for_each_group<T>(width_, [&](const LaneGroup<T>& group) {
      std::array<T, V::size> rounded;
      for (std::size_t index = 0; index < V::size; ++index) {
        rounded[index] = static_cast<T>(factors[width_ == 1 ? 0 : group.first_lane() + index]);
      }
      const V factor = V::load(rounded.data());
      group.for_each(
          size_, [=](V& sum, const V& a, const V& b) { sum = fma(factor, b, sign * a); }, result, x,
          y);
    });
  }

  void copy(LaneMask lanes, const T* from, T* to) const {
    if (lanes == first_lanes(width_)) {
      std::copy_n(from, size_ * width_, to);
      return;
    }
    for_each_lane(lanes, [&](std::size_t lane) {
      for (std::size_t at = lane; at < size_ * width_; at += width_) {
        to[at] = from[at];
      }
    });
  }

  /// The lanes in which `scale` times the gradient is within the tolerance.
  [[nodiscard]] [[gnu::noinline]] TRELLIS_KERNEL LaneMask flat_lanes(const T* gradient,
                                                                     T scale = 1) const {
    LaneMask steep = 0;
    for_each_group<T>(width_, [&](const LaneGroup<T>& group) {
      const V tolerance = group.load(tolerance_grad_.data());
      const auto exceeds = [=](const V& slope) {
        return select(abs(scale * slope) <= tolerance, 0, 1);
      };
      steep |= group.lanes_where(group.sum(size_, exceeds, gradient) > 0);
    });
    return ~steep;
  }

  /// Moves `lanes` to the trial point, and returns those that gained less than the tolerance.
  LaneMask accept(const State<T>& state, LaneMask lanes) const {
    copy(lanes, trial_.data(), state.weights);
    return lanes_where(lanes, [&](std::size_t lane) {
      return std::exchange(state.optimizer[lane], trial_loss_[lane]) - trial_loss_[lane] <
             tolerance_change_[lane];
    });
  }

  static Outcome outcome_of(LaneMask converged, LaneMask stopped, LaneMask diverged) {
    return {converged, stopped, diverged,
            "the gradient or the change of the loss is within its tolerance",
            "no step lowers the loss any further"};
  }

  const Host& host_;
  std::size_t width_;
  /// The number of weights.
  std::size_t size_;
  std::size_t rows_;
  Buffer<T> trial_;
  Buffer<T> trial_loss_;

 private:
  Layout layout_;
  Buffer<T> tolerance_grad_;
  Buffer<T> tolerance_change_;
};

/// A solver that keeps the gradient as its first vector.
template <class T>
class GradientSolver : public Solver<T> {
 public:
  void start(const State<T>& state) override {
    model_.gradient(state.weights, {.count = this->rows_}, state.optimizer, gradient(state));
    this->count(state, first_lanes(this->width_));
  }

 protected:
  using typename Solver<T>::Layout;

  static OptimizerPlan plan_of(const Problem& problem, const ModelPlan& model, const Layout& layout,
                               double passes) {
    require<Gradients>(problem, model);
    return Solver<T>::plan_of(problem, model, layout, passes);
  }

  GradientSolver(const TrainingPack<T>& pack, Layout layout)
      : Solver<T>(pack, std::move(layout)),
        trial_gradient_(this->new_vector()),
        model_(pack.template get<Gradients>()) {}

  [[nodiscard]] T* gradient(const State<T>& state) const { return this->vector(state, 0); }

  /// The lanes that have a way to go. Only the start has not been looked at yet.
  [[nodiscard]] LaneMask movable(const State<T>& state, std::int64_t done, LaneMask active) const {
    return done > 0 ? active : active & ~this->flat_lanes(gradient(state));
  }

  /// Finds the loss and the gradient `steps` along `direction`, at the cost of `lanes`.
  void try_steps(const State<T>& state, LaneMask lanes, const Numbers& steps, const T* direction) {
    this->mix(this->trial_.data(), 1, state.weights, steps, direction);
    model_.gradient(this->trial_.data(), {.count = this->rows_}, this->trial_loss_.data(),
                    trial_gradient_.data());
    this->count(state, lanes);
  }

  /// Moves `lanes` to the trial point, and returns all that have converged.
  LaneMask advance(const State<T>& state, LaneMask lanes) const {
    this->copy(lanes, trial_gradient_.data(), gradient(state));
    return this->accept(state, lanes) | this->flat_lanes(gradient(state));
  }

  Buffer<T> trial_gradient_;

 private:
  Gradients<T>& model_;
};

}  // namespace solvers
