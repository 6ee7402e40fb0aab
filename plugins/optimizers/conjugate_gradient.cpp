// Nonlinear conjugate gradients (Nocedal and Wright 2006, section 5.2). After a line search along
// d has changed the gradient from p to g:
//   d ← -g + β d
//   β = max(0, g·(g - p) / p·p) by Polak and Ribière,  or g·g / p·p by Fletcher and Reeves
// β is 0 if d would lead uphill, and for the latter after as many epochs as there are weights.
#include "line_search.hpp"

using namespace solvers;

template <class T>
class ConjugateGradient final : public LineSolver<T> {
 public:
  static constexpr auto help =
      "Nonlinear conjugate gradients with a strong Wolfe line search, on all training rows";
  static inline const Parameters parameters =
      solver_parameters({Choice{"update",
                                {"polak_ribiere", "fletcher_reeves"},
                                "The formula for the weight of the previous direction"},
                         curvature_parameter(0.1)});

  static OptimizerPlan plan(const Problem& problem, const ModelPlan& model) {
    return ConjugateGradient::plan_of(problem, model, layout(), 3);
  }

  explicit ConjugateGradient(const TrainingPack<T>& pack)
      : LineSolver<T>(pack, layout()),
        is_polak_ribiere_(pack.settings.is("update", "polak_ribiere")) {}

  Outcome epoch(const State<T>& state, std::int64_t done, LaneMask active) override {
    const T* const gradient = this->gradient(state);
    const T* const trial_gradient = this->trial_gradient_.data();
    T* const direction = this->vector(state, 1);
    double* const last_gains = this->scalars(state, 1);
    double* const betas = this->scalars(state, 2);

    Numbers kept{};
    std::copy_n(betas, this->width_, kept.begin());
    this->mix(direction, -1, gradient, kept, direction);
    const Numbers slopes = this->dot(gradient, direction);
    Numbers steps{};
    const LaneMask fresh = lanes_where(active, [&](std::size_t lane) {
      // The lowest point of a parabola that gains as much as the last step did.
      steps[lane] = last_gains[lane] > 0 ? -2 * last_gains[lane] / slopes[lane]
                                         : 1 / std::sqrt(-slopes[lane]);
      return std::exchange(last_gains[lane], 0) == 0;
    });
    const LaneMask moved =
        this->search(state, this->movable(state, done, active), direction, slopes, steps);

    const Numbers old_squares = this->dot(gradient, gradient);
    const Numbers squares = this->dot(trial_gradient, trial_gradient);
    const Numbers overlaps = is_polak_ribiere_ ? this->dot(trial_gradient, gradient) : Numbers{};
    const Numbers trial_slopes = this->dot(trial_gradient, direction);
    const bool restarts = !is_polak_ribiere_ && (done + 1) % this->size_ == 0;
    std::fill_n(betas, this->width_, 0);
    for_each_lane(moved, [&](std::size_t lane) {
      const double beta = (squares[lane] - overlaps[lane]) / old_squares[lane];
      betas[lane] = !restarts && beta > 0 && beta * trial_slopes[lane] < squares[lane] ? beta : 0;
      last_gains[lane] = state.optimizer[lane] - this->trial_loss_[lane];
    });
    return this->conclude(state, this->advance(state, moved), fresh & ~moved, slopes);
  }

 private:
  static typename Solver<T>::Layout layout() { return {.vectors = 2, .scalars = 3}; }

  bool is_polak_ribiere_;
};
TRELLIS_SOLVER(ConjugateGradient, "conjugate_gradient")
