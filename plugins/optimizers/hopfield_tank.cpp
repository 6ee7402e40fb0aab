// Hopfield and Tank (1985), with their constants, by Euler steps. For n cities:
//   E = A/2 Σ V (a city's other units) + B/2 Σ V (a position's other units)
//       + C/2 (Σ V - n - excess)² + D/2 Σ V d (V₋₁ + V₊₁)
//   du/dt = -u - ∂E/∂V,   V = (1 + tanh(u / u0)) / 2
#include <trellis/portable_maths.hpp>

#include "tour_dynamics.hpp"

using namespace trellis;

template <class T>
class HopfieldTank final : public TourDynamics<T> {
 public:
  using V = Vec<T>;

  static constexpr auto help = "The 1985 penalty energy for tours; many of its tours are not valid";
  static inline const Parameters parameters{
      Real{"city_penalty", 500, "A: the penalty on a city at two positions", non_negative},
      Real{"position_penalty", 500, "B: the penalty on two cities at one position", non_negative},
      Real{"count_penalty", 200, "C: the penalty on the sum of all units", non_negative},
      Real{"length_weight", 500, "D: the weight of the tour's length", non_negative},
      Real{"excess", 5, "The target sum of all units is the number of cities plus this"},
      Real{"u0", 0.02, "Width of the units' sigmoid", positive},
      Real{"noise", 0.1, "The size of the noise on the initial inputs u, as a multiple of `u0`",
           non_negative},
      Real{"dt", 1e-5, "Time step", positive},
      Integer{"steps", 10, "Euler steps per epoch", at_least_one},
      epochs_parameter(200)};

  static OptimizerPlan plan(const Problem& problem, const ModelPlan& model) {
    require<Tours>(problem, model);
    return {.epochs = problem.settings.integer("train.epochs"),
            .state = model.weights,
            .scratch = 2 * model.weights,
            .metrics = {{"energy"}},
            .epoch_cost = problem.settings.real("steps") * (model.pass_cost + 2 * model.weights)};
  }

  explicit HopfieldTank(const TrainingPack<T>& pack)
      : TourDynamics<T>(pack),
        a_(pack.per_lane("city_penalty")),
        b_(pack.per_lane("position_penalty")),
        c_(pack.per_lane("count_penalty")),
        d_(pack.per_lane("length_weight")),
        excess_(pack.per_lane("excess")),
        u0_(pack.per_lane("u0")),
        dt_(pack.per_lane("dt")) {}

  /// Every V starts near 1 / n.
  void start(const State<T>& state) override {
    const double uniform = -0.5 * portable::log(this->cities_ - 1.0);
    const Buffer<T> noise = this->pack_.per_lane("noise");
    for (std::size_t lane = 0; lane < this->width_; ++lane) {
      Random random(this->pack_.lanes[lane].seed, Stream::optimizer);
      for (std::size_t unit = 0; unit < this->units_; ++unit) {
        state.optimizer[unit * this->width_ + lane] =
            static_cast<T>(u0_[lane] * (uniform + noise[lane] * random.uniform(-1, 1)));
      }
    }
    respond(state);
  }

  Outcome epoch(const State<T>& state, std::int64_t /*done*/, LaneMask /*active*/) override {
    for (std::size_t step = 0; step < this->steps_; ++step) {
      this->poll_at(step);
      integrate(state);
      respond(state);
    }
    return {.diverged = lanes_not_finite(state.optimizer, this->units_, this->width_)};
  }

  void measure(const State<T>& state, std::int64_t /*done*/, double* metrics) override {
    const T* units = state.weights;
    this->model_.neighbour_costs(units, this->costs_.data());
    this->find_sums(units);
    this->report(metrics, [&](const LaneGroup<T>& group) {
      const V squares = group.dot(this->units_, units, units);
      const auto pairs = [&](const Buffer<T>& sums) {
        return group.dot(this->cities_, sums.data(), sums.data()) - squares;
      };
      return 0.5 * (group.load(a_.data()) * pairs(this->city_sums_) +
                    group.load(b_.data()) * pairs(this->position_sums_) +
                    group.load(c_.data()) * square(surplus(group)) +
                    group.load(d_.data()) * group.dot(this->units_, units, this->costs_.data()));
    });
  }

 private:
  [[nodiscard]] V surplus(const LaneGroup<T>& group) const {
    return group.sum(this->cities_, this->city_sums_.data()) - static_cast<T>(this->cities_) -
           group.load(excess_.data());
  }

  TRELLIS_KERNEL void integrate(const State<T>& state) {
    this->model_.neighbour_costs(state.weights, this->costs_.data());
    this->find_sums(state.weights);
    for_each_group<T>(this->width_, [&](const LaneGroup<T>& group) {
      const V a = group.load(a_.data());
      const V b = group.load(b_.data());
      const V d = group.load(d_.data());
      const V dt = group.load(dt_.data());
      const V count = group.load(c_.data()) * surplus(group);
      for (std::size_t position = 0; position < this->cities_; ++position) {
        const V position_sum = group.load(&this->position_sums_[position * this->width_]);
        const auto step = [&](V& u, const V& v, const V& cost, const V& city_sum) {
          const V slope = fma(a, city_sum - v, fma(b, position_sum - v, fma(d, cost, count)));
          u = fma(-dt, u + slope, u);
        };
        const std::size_t row = position * this->walk_.size();
        group.for_each(this->cities_, step, state.optimizer + row,
                       static_cast<const T*>(state.weights + row),
                       &std::as_const(this->costs_)[row], std::as_const(this->city_sums_).data());
      }
    });
  }

  TRELLIS_KERNEL void respond(const State<T>& state) const {
    for_each_group<T>(this->width_, [&](const LaneGroup<T>& group) {
      const V gain = 2 / group.load(u0_.data());
      group.for_each(
          this->units_, [&](V& v, const V& u) { v = sigmoid(gain * u); }, state.weights,
          static_cast<const T*>(state.optimizer));
    });
  }

  Buffer<T> a_;
  Buffer<T> b_;
  Buffer<T> c_;
  Buffer<T> d_;
  Buffer<T> excess_;
  Buffer<T> u0_;
  Buffer<T> dt_;
};
TRELLIS_SOLVER(HopfieldTank, "hopfield_tank")
