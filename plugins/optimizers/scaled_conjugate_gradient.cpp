// Scaled conjugate gradients (Møller 1993). In place of a line search, the curvature along the
// direction p comes from one more gradient, and is damped by λ:
//   δ = p·(g(w + σ p / |p|) - g) |p| / σ + λ |p|²,   μ = -p·g,   w ← w + p μ / δ  if the loss falls
// λ is quartered where the loss fell by 3/4 of the promised μ² / 2δ, and raised where by under 1/4.
// Then p ← -g⁺ + p g⁺·(g⁺ - g) / μ, or -g⁺ after as many epochs as there are weights.
#include <limits>

#include "solver.hpp"

using namespace solvers;

template <class T>
class ScaledConjugateGradient final : public GradientSolver<T> {
 public:
  static constexpr auto help =
      "Møller's conjugate gradients, which need no line search, on all training rows";
  static inline const Parameters parameters = solver_parameters(
      {Real{"sigma", 5e-5, "The distance over which the curvature is measured", positive},
       Real{"lambda", 5e-7, "The initial damping of the curvature", positive}});

  static OptimizerPlan plan(const Problem& problem, const ModelPlan& model) {
    return ScaledConjugateGradient::plan_of(problem, model, layout(), 2);
  }

  explicit ScaledConjugateGradient(const TrainingPack<T>& pack)
      : GradientSolver<T>(pack, layout()),
        sigma_(pack.template per_lane<double>("sigma")),
        first_lambda_(pack.template per_lane<double>("lambda")) {}

  void start(const State<T>& state) override {
    GradientSolver<T>::start(state);
    this->mix(direction(state), -1, this->gradient(state), {}, direction(state));
    std::copy_n(first_lambda_.data(), this->width_, this->scalars(state, lambda));
  }

  Outcome epoch(const State<T>& state, std::int64_t done, LaneMask active) override {
    const LaneMask lanes = this->movable(state, done, active);
    const T* const gradient = this->gradient(state);
    const Numbers lengths = this->dot(direction(state), direction(state));
    const Numbers slopes = this->dot(direction(state), gradient);
    measure_curvatures(state, lanes, lengths, slopes);

    double* const lambdas = this->scalars(state, lambda);
    Numbers deltas{};
    Numbers steps{};
    const LaneMask diverged = lanes_where(lanes, [&](std::size_t lane) {
      const double undamped = this->scalars(state, curvature)[lane];
      if (undamped + lambdas[lane] * lengths[lane] <= 0) {
        lambdas[lane] = std::max(-2 * undamped / lengths[lane], lambdas[lane]);
      }
      deltas[lane] = undamped + lambdas[lane] * lengths[lane];
      steps[lane] = -slopes[lane] / deltas[lane];
      return !std::isfinite(state.optimizer[lane] + slopes[lane] + lengths[lane]);
    });
    this->try_steps(state, lanes, steps, direction(state));

    const Numbers squares = this->dot(this->trial_gradient_.data(), this->trial_gradient_.data());
    const Numbers overlaps = this->dot(this->trial_gradient_.data(), gradient);
    Numbers kept{};
    LaneMask turning = 0;
    LaneMask stuck = 0;
    const LaneMask moved = lanes_where(lanes, [&](std::size_t lane) {
      const double loss = state.optimizer[lane];
      const double promise = -slopes[lane] * steps[lane] / 2;
      const double gain = std::isfinite(this->trial_loss_[lane] + squares[lane])
                              ? loss - this->trial_loss_[lane]
                              : -promise;
      double& has_curvature = this->scalars(state, is_measured)[lane];
      double& has_history = this->scalars(state, is_conjugate)[lane];
      if (gain >= 0.75 * promise) {
        lambdas[lane] = std::max(lambdas[lane] / 4, least_lambda);
      } else if (gain < 0.25 * promise) {
        lambdas[lane] += deltas[lane] * (1 - gain / promise) / lengths[lane];
      }
      has_curvature = 0;
      if (gain > 0) {
        has_history = (done + 1) % this->size_ == 0 ? 0 : 1;
        kept[lane] = has_history * (overlaps[lane] - squares[lane]) / slopes[lane];
        turning |= lane_bit(lane);
      } else if (promise > std::numeric_limits<T>::epsilon() * std::abs(loss)) {
        has_curvature = 1;
      } else {  // this direction gains nothing, so restart, unless this was a restart
        (std::exchange(has_history, 0) == 0 ? stuck : turning) |= lane_bit(lane);
        lambdas[lane] = first_lambda_[lane];
      }
      return gain > 0;
    });
    const LaneMask converged = this->advance(state, moved);
    this->mix(this->trial_.data(), -1, gradient, kept, direction(state));
    this->copy(turning, this->trial_.data(), direction(state));
    return this->outcome_of(converged, stuck, diverged);
  }

 private:
  enum Scalar : std::uint8_t {
    evaluations,
    lambda,
    curvature,
    is_measured,
    is_conjugate,
    scalar_count
  };
  static constexpr double least_lambda = 1e-30;

  static typename Solver<T>::Layout layout() { return {.vectors = 2, .scalars = scalar_count}; }

  [[nodiscard]] T* direction(const State<T>& state) const { return this->vector(state, 1); }

  /// A lane whose last step was refused still has its curvature.
  void measure_curvatures(const State<T>& state, LaneMask lanes, const Numbers& lengths,
                          const Numbers& slopes) {
    Numbers steps{};
    const LaneMask unknown = lanes_where(lanes, [&](std::size_t lane) {
      steps[lane] = sigma_[lane] / std::sqrt(lengths[lane]);
      return this->scalars(state, is_measured)[lane] == 0;
    });
    if (unknown == 0) {
      return;
    }
    this->try_steps(state, unknown, steps, direction(state));
    const Numbers near_slopes = this->dot(direction(state), this->trial_gradient_.data());
    for_each_lane(unknown, [&](std::size_t lane) {
      this->scalars(state, curvature)[lane] = (near_slopes[lane] - slopes[lane]) / steps[lane];
    });
  }

  Buffer<double> sigma_;
  Buffer<double> first_lambda_;
};
TRELLIS_SOLVER(ScaledConjugateGradient, "scaled_conjugate_gradient")
