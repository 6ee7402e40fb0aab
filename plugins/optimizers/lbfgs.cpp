// Limited-memory BFGS (Liu and Nocedal 1989). The direction is -H g, where H is built by the
// two-loop recursion from the last changes s of the weights and y of the gradient, starting from
// (s·y / y·y) I. The line search tries the whole step first.
#include "line_search.hpp"

using namespace solvers;

template <class T>
class Lbfgs final : public LineSolver<T> {
 public:
  static constexpr auto help =
      "A quasi-Newton solver with a strong Wolfe line search, on all training rows";
  static inline const Parameters parameters = solver_parameters(
      {Integer{"history_size", 10, "The number of past steps that approximate the Hessian",
               Range{.low = 1, .high = 1000}},
       curvature_parameter(0.9)});

  static OptimizerPlan plan(const Problem& problem, const ModelPlan& model) {
    return Lbfgs::plan_of(problem, model, layout_of(problem), 1.5);
  }

  explicit Lbfgs(const TrainingPack<T>& pack)
      : LineSolver<T>(pack, layout_of(pack)),
        history_(pack.settings.count("history_size")),
        direction_(this->new_vector()),
        shares_(history_ * V::size) {}

  Outcome epoch(const State<T>& state, std::int64_t done, LaneMask active) override {
    const std::size_t width = this->width_;
    T* const scales = state.optimizer + width;
    const LaneMask fresh = lanes_where(active, [&](std::size_t lane) { return scales[lane] == 0; });
    for_each_group<T>(width,
                      [&](const LaneGroup<T>& group) { find_direction(state, done, group); });
    const Numbers slopes = this->dot(this->gradient(state), direction_.data());
    Numbers steps{};
    for_each_lane(active, [&](std::size_t lane) {
      steps[lane] = scales[lane] == 0 ? 1 / std::sqrt(-slopes[lane]) : 1;
    });
    const LaneMask moved =
        this->search(state, this->movable(state, done, active), direction_.data(), slopes, steps);

    const Pair newest = pair(state, done);
    std::copy_n(state.weights, this->size_ * width, newest.s);
    std::copy_n(this->gradient(state), this->size_ * width, newest.y);
    const LaneMask converged = this->advance(state, moved);
    this->mix(newest.s, 1, state.weights, minus_ones, newest.s);
    this->mix(newest.y, 1, this->gradient(state), minus_ones, newest.y);
    const Numbers curvatures = this->dot(newest.s, newest.y);
    const Numbers squares = this->dot(newest.y, newest.y);
    for_each_lane(active, [&](std::size_t lane) {
      const auto weight = static_cast<T>(1 / curvatures[lane]);
      const auto scale = static_cast<T>(curvatures[lane] / squares[lane]);
      const bool is_curved =
          curvatures[lane] > -std::numeric_limits<T>::epsilon() * steps[lane] * slopes[lane] &&
          std::isfinite(weight * scale);
      newest.weight[lane] = is_curved ? weight : 0;
      scales[lane] = is_curved ? scale : scales[lane];
    });
    for_each_lane(active & ~moved, [&](std::size_t lane) {
      for (std::size_t row = 0; row <= history_; ++row) {
        scales[row * width + lane] = 0;  // the scale, and then each pair's weight
      }
    });
    return this->conclude(state, converged, fresh & ~moved, slopes);
  }

 private:
  using V = Vec<T>;

  /// Every epoch leaves one, so that all lanes agree on its place. Its weight is 1 / s·y, or 0 for
  /// one that must be ignored.
  struct Pair {
    T* s;
    T* y;
    T* weight;
  };

  static constexpr Numbers minus_ones = [] {
    Numbers numbers;
    numbers.fill(-1);
    return numbers;
  }();

  static typename Solver<T>::Layout layout_of(const Problem& problem) {
    const std::size_t history = problem.settings.count("history_size");
    return {.numbers = 2 + history, .vectors = 1 + 2 * history};
  }

  [[nodiscard]] Pair pair(const State<T>& state, std::size_t epoch) const {
    const std::size_t slot = epoch % history_;
    return {this->vector(state, 1 + 2 * slot), this->vector(state, 2 + 2 * slot),
            state.optimizer + (2 + slot) * this->width_};
  }

  void find_direction(const State<T>& state, std::size_t done, const LaneGroup<T>& group) {
    const std::size_t size = this->size_;
    const std::size_t pairs = std::min(done, history_);
    T* const direction = direction_.data();
    group.for_each(
        size, [](V& d, const V& g) { d = -g; }, direction,
        static_cast<const T*>(this->gradient(state)));
    for (std::size_t age = 0; age < pairs; ++age) {
      const auto [s, y, weight] = pair(state, done - 1 - age);
      const V share = group.load(weight) * this->dot(group, size, s, direction);
      share.store(&shares_[age * V::size]);
      this->add(group, size, -share, y, direction);
    }
    const V scale = group.load(state.optimizer + this->width_);
    group.for_each(
        size, [factor = select(scale == 0, 1, scale)](V& d) { d *= factor; }, direction);
    for (std::size_t age = pairs; age-- > 0;) {
      const auto [s, y, weight] = pair(state, done - 1 - age);
      const V correction = group.load(weight) * this->dot(group, size, y, direction);
      this->add(group, size, V::load(&shares_[age * V::size]) - correction, s, direction);
    }
  }

  std::size_t history_;
  Buffer<T> direction_;
  Buffer<T> shares_;
};
TRELLIS_SOLVER(Lbfgs, "lbfgs")
