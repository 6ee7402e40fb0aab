// Levenberg–Marquardt for networks (Hagan and Menhaj 1994). With the errors e and their Jacobian J:
//   w ← w - (JᵀJ + μ I)⁻¹ Jᵀe
// μ is raised until that lowers the loss, and lowered once it has. With fewer errors than weights
// the same step is Jᵀ(J Jᵀ + μ I)⁻¹ e, which is the smaller system.
#include <fmt/format.h>

#include <trellis/interface/loss.hpp>

#include "damped_system.hpp"
#include "solver.hpp"

using namespace solvers;

template <class T>
class LevenbergMarquardt final : public Solver<T> {
 public:
  static constexpr auto help =
      "A damped Gauss-Newton solver for `sse` and `mse`, on all training rows; for up to a few "
      "thousand weights";
  static inline const Parameters parameters = solver_parameters(
      {Real{"mu", 0.001, "The initial damping", positive},
       Real{"mu_decrease", 0.1, "Multiplies the damping after a successful step",
            Range{0, 1, true}},
       Real{"mu_increase", 10,
            "Multiplies the damping after a trial step that did not lower the loss",
            Range{.low = 1.01}},
       Real{"mu_max", 1e10, "End as `stopped` once the damping exceeds this", positive}});

  static OptimizerPlan plan(const Problem& problem, const ModelPlan& model) {
    require<Jacobians>(problem, model);
    if (model.weights > most_weights) {
      throw InputError(
          "optimizer.type",
          fmt::format("levenberg_marquardt takes at most {} weights, and the model has {}; "
                      "lbfgs has no such limit",
                      most_weights, model.weights));
    }
    const Shape shape(problem, model.weights);
    OptimizerPlan plan = LevenbergMarquardt::plan_of(problem, model, layout(), 2.0 + shape.outputs);
    const std::size_t held = shape.block * shape.outputs;
    plan.scratch += held * padded(model.weights) +
                    DampedSystem<T>::room(shape.unknowns, shape.is_wide ? model.weights : held);
    const double unknowns = shape.unknowns;
    plan.epoch_cost += (0.5 * shape.errors * model.weights + 0.4 * unknowns * unknowns) * unknowns *
                       problem.real_bytes / 150;
    plan.lanes = shape.unknowns > most_unknowns_in_lanes ? 1 : plan.lanes;
    return plan;
  }

  explicit LevenbergMarquardt(const TrainingPack<T>& pack)
      : Solver<T>(pack, layout()),
        losses_(pack.template get<Losses>()),
        jacobians_(pack.template get<Jacobians>()),
        shape_(pack, this->size_),
        gradient_scale_(gradient_scale(pack)),
        system_(shape_.unknowns, this->width_, this->host_),
        errors_(shape_.block * shape_.outputs * this->width_),
        jacobian_(errors_.size() * padded(this->size_)),
        gradient_(this->new_vector()),
        solution_(this->new_vector()),
        first_mu_(pack.template per_lane<double>("mu")),
        decrease_(pack.template per_lane<double>("mu_decrease")),
        increase_(pack.template per_lane<double>("mu_increase")),
        most_mu_(pack.template per_lane<double>("mu_max")) {}

  void start(const State<T>& state) override {
    losses_.loss(state.weights, Split::train, state.optimizer);
    this->count(state, first_lanes(this->width_));
    std::copy_n(first_mu_.data(), this->width_, this->scalars(state, mu));
  }

  Outcome epoch(const State<T>& state, std::int64_t /*done*/, LaneMask active) override {
    linearise(state.weights);
    this->count(state, active, jacobians);
    const LaneMask flat = this->flat_lanes(gradient_.data(), gradient_scale_);
    const Numbers squares = this->dot(gradient_.data(), gradient_.data());
    const LaneMask diverged = lanes_where(active, [&](std::size_t lane) {
      return !std::isfinite(state.optimizer[lane] + squares[lane]);
    });

    double* const mus = this->scalars(state, mu);
    LaneMask searching = active & ~flat & ~diverged;
    LaneMask moved = 0;
    LaneMask stuck = 0;
    // A lane that has found its step tries it again while it waits, which keeps its trial point.
    while (searching != 0) {
      const LaneMask solved = searching & find_trial(state.weights, mus);
      if (solved != 0) {
        losses_.loss(this->trial_.data(), Split::train, this->trial_loss_.data());
        moved |= lanes_where(solved, [&](std::size_t lane) {
          return this->trial_loss_[lane] < state.optimizer[lane];
        });
      }
      this->count(state, solved);
      stuck |= lanes_where(searching & ~moved, [&](std::size_t lane) {
        mus[lane] *= increase_[lane];
        return mus[lane] > most_mu_[lane];
      });
      searching &= ~moved & ~stuck;
    }
    for_each_lane(moved, [&](std::size_t lane) {
      mus[lane] = std::max(mus[lane] * decrease_[lane], least_mu);
    });
    return this->outcome_of(flat | this->accept(state, moved), stuck, diverged);
  }

 private:
  using V = Vec<T>;

  enum Scalar : std::uint8_t { evaluations, jacobians, mu, scalar_count };
  static constexpr std::size_t most_weights = 20'000;
  /// The matrices of a larger system leave the cache when there is one a lane.
  static constexpr std::size_t most_unknowns_in_lanes = 100;
  static constexpr double least_mu = 1e-20;

  struct Shape {
    Shape(const Problem& problem, std::size_t weights)
        : outputs(problem.schema->outputs),
          errors(problem.train_rows() * outputs),
          is_wide(errors < weights),
          unknowns(std::min(errors, weights)),
          block(is_wide ? problem.train_rows()
                        : std::min(problem.train_rows(), divide_up(errors_in_a_block, outputs))) {}

    static constexpr std::size_t errors_in_a_block = 64;
    std::size_t outputs;
    std::size_t errors;
    bool is_wide;
    std::size_t unknowns;
    /// The training rows whose Jacobian is held at once.
    std::size_t block;
  };

  static typename Solver<T>::Layout layout() {
    return {
        .scalars = scalar_count,
        .metrics = {
            evaluations_metric, {.name = "jacobians", .role = Metric::Role::cost}, {"damping"}}};
  }

  /// The loss's gradient over Jᵀe.
  static T gradient_scale(const Problem& problem) {
    const auto& loss = problem.chosen<LossPlugin>("train.loss");
    return static_cast<T>(2 * loss.square_factor(problem.settings.under("train.loss")) *
                          loss.scale(problem.train_rows(), problem.schema->outputs));
  }

  /// sum ← sum + sign Jᵀ factors, for the first `count` rows of J.
  void add_rows(const LaneGroup<T>& group, std::size_t count, T sign, const T* factors,
                T* sum) const {
    const std::size_t width = this->width_;
    for (std::size_t row = 0; row < count; ++row) {
      this->add(group, this->size_, sign * group.load(factors + row * width),
                &jacobian_[row * padded(this->size_) * width], sum);
    }
  }

  /// Sets the system, and `gradient_` to Jᵀe.
  void linearise(const T* weights) {
    const std::size_t size = this->size_;
    std::ranges::fill(gradient_, 0);
    for (std::size_t first = 0; first < this->rows_; first += shape_.block) {
      const std::size_t rows = std::min(shape_.block, this->rows_ - first);
      const std::size_t errors = rows * shape_.outputs;
      jacobians_.jacobian(weights, {first, rows}, errors_.data(), jacobian_.data());
      for_each_group<T>(this->width_, [&](const LaneGroup<T>& group) {
        add_rows(group, errors, 1, errors_.data(), gradient_.data());
        if (shape_.is_wide) {
          system_.accumulate(group, jacobian_.data(), size, {1, padded(size)}, false);
        } else {
          system_.accumulate(group, jacobian_.data(), errors, {padded(size), 1}, first > 0);
        }
      });
      this->host_.poll();
    }
    for_each_group<T>(this->width_, [&](const LaneGroup<T>& group) {
      system_.set_right_side(group, shape_.is_wide ? errors_.data() : gradient_.data());
    });
  }

  /// Returns the lanes whose system could be solved.
  LaneMask find_trial(const T* weights, const double* mus) {
    std::array<T, most_lanes> damping{};
    std::copy_n(mus, this->width_, damping.begin());
    T* const trial = this->trial_.data();
    std::copy_n(weights, this->size_ * this->width_, trial);
    for_each_group<T>(this->width_, [&](const LaneGroup<T>& group) {
      system_.solve(group, group.load(damping.data()), solution_.data());
      if (shape_.is_wide) {
        add_rows(group, shape_.errors, -1, solution_.data(), trial);
      } else {
        this->add(group, this->size_, -1, solution_.data(), trial);
      }
    });
    const Numbers squares = this->dot(trial, trial);
    return lanes_where(first_lanes(this->width_),
                       [&](std::size_t lane) { return std::isfinite(squares[lane]); });
  }

  Losses<T>& losses_;
  Jacobians<T>& jacobians_;
  Shape shape_;
  T gradient_scale_;
  DampedSystem<T> system_;
  Buffer<T> errors_;
  Buffer<T> jacobian_;
  Buffer<T> gradient_;
  Buffer<T> solution_;
  Buffer<double> first_mu_;
  Buffer<double> decrease_;
  Buffer<double> increase_;
  Buffer<double> most_mu_;
};
TRELLIS_SOLVER(LevenbergMarquardt, "levenberg_marquardt")
