// Mean-field annealing with softassign (Peterson and Söderberg 1989; Gold and Rangarajan 1996) on
//   E = ½ Σ V d (V₋₁ + V₊₁) - ½ self_coupling Σ V²
// An epoch is one temperature T. Each of its steps is
//   K = exp((-∂E/∂V + μ_city + ν_position) / T + noise)
//   find a and b alternately, so that the positions and the cities of b K a each sum to 1
//   V ← V + rate (b K a - V),   μ ← μ + damping T ln a,   ν ← ν + T ln b
// μ carries what a few turns leave undone into the next step; ν only keeps K within range.
// Two cities further apart than the self-coupling can share two positions at any temperature. So
// once T is at its lowest, the self-coupling rises until the units have decided.
#include <cmath>

#include <trellis/portable_maths.hpp>

#include "tour_dynamics.hpp"

using namespace trellis;

template <class T>
class Softassign final : public TourDynamics<T> {
 public:
  using V = Vec<T>;

  static constexpr auto help =
      "Finds a tour by annealing, while normalising the units of each city and position to sum to "
      "1";
  static inline const Parameters parameters{
      Real{"temperature", 0.3, "The initial temperature; the largest distance is 1", positive},
      Real{"final_temperature", 0.004, "The lowest temperature", positive},
      Real{"cooling", 0.99, "Multiplies the temperature after each epoch", {0, 1, true, true}},
      Integer{"steps", 4, "Steps at each temperature", at_least_one},
      Integer{"sweeps", 8, "Normalisation passes per step", {.low = 1, .high = 1e4}},
      Real{"self_coupling", 0.1, "Drives the units to 0 and 1", non_negative},
      Integer{"hardening",
              100,
              "The maximum number of epochs at the lowest temperature; each adds 0.02 to "
              "`self_coupling`",
              {.low = 0, .high = 1e6}},
      Real{"noise", 0.8, "Standard deviation of the Gaussian noise in the exponent", non_negative},
      Real{"rate",
           0.3,
           "The fraction of the distance to their new values that the units move in one step",
           {0, 1, true}},
      Real{"damping", 0.3, "The fraction of the cities' corrections that is kept", zero_to_one},
      epochs_parameter(1e6)};

  static OptimizerPlan plan(const Problem& problem, const ModelPlan& model) {
    require<Tours>(problem, model);
    const Settings& settings = problem.settings;
    const double fall = settings.real("final_temperature") / settings.real("temperature");
    if (fall > 1) {
      throw settings.error("final_temperature", "it must not be above `temperature`");
    }
    const double temperatures = 1 + portable::log(fall) / portable::log(settings.real("cooling"));
    return {.epochs = static_cast<std::int64_t>(
                std::min(temperatures + settings.real("hardening"), settings.real("train.epochs"))),
            .state = 2 * problem.schema->outputs + 2,
            .scratch = 3 * model.weights + noise_windows,
            .metrics = {{"energy"}},
            .epoch_cost = settings.real("steps") * (model.pass_cost + 3 * model.weights),
            .ends_early = true};
  }

  explicit Softassign(const TrainingPack<T>& pack)
      : TourDynamics<T>(pack),
        sweeps_(pack.settings.count("sweeps")),
        cooling_(pack.per_lane("cooling")),
        final_temperature_(pack.per_lane("final_temperature")),
        rate_(pack.per_lane("rate")),
        damping_(pack.per_lane("damping")),
        noise_((noise_windows + this->units_) * this->width_),
        kernel_(padded(this->costs_.size())),
        a_(this->walk_.size()),
        b_(this->walk_.size()) {
    const Buffer<T> deviations = pack.per_lane("noise");
    for (std::size_t lane = 0; lane < this->width_; ++lane) {
      Random random(pack.lanes[lane].seed, Stream::optimizer);
      for (std::size_t at = lane; at < noise_.size(); at += this->width_) {
        noise_[at] = static_cast<T>(deviations[lane] * random.normal());
      }
    }
  }

  void start(const State<T>& state) override {
    std::copy_n(this->pack_.per_lane("temperature").data(), this->width_,
                potentials_in(state).temperature);
    std::copy_n(this->pack_.per_lane("self_coupling").data(), this->width_,
                potentials_in(state).self_coupling);
  }

  Outcome epoch(const State<T>& state, std::int64_t done, LaneMask /*active*/) override {
    const Potentials potentials = potentials_in(state);
    Random windows(0, Stream::optimizer, done + 1);
    for (std::size_t step = 0; step < this->steps_; ++step) {
      this->poll_at(step);
      this->model_.neighbour_costs(state.weights, this->costs_.data());
      find_kernel(state.weights, potentials, &noise_[windows.below(noise_windows) * this->width_]);
      balance();
      move(state.weights, potentials);
    }
    this->find_sums(state.weights);
    Outcome outcome{.why_converged = "the units have settled on a tour"};
    for_each_group<T>(this->width_, [&](const LaneGroup<T>& group) {
      cool(group, potentials);
      const V softness =
          static_cast<T>(this->cities_) - group.dot(this->units_, state.weights, state.weights);
      const V imbalance = group.sum(
          this->cities_, [](const V& sum) { return square(sum - 1); }, this->position_sums_.data());
      outcome.converged |= group.lanes_where(softness + imbalance < 0.1);
      outcome.diverged |= group.lanes_where(is_nan(softness));
    });
    return outcome;
  }

  void measure(const State<T>& state, std::int64_t /*done*/, double* metrics) override {
    const T* units = state.weights;
    this->model_.neighbour_costs(units, this->costs_.data());
    this->report(metrics, [&](const LaneGroup<T>& group) {
      return 0.5 * (group.dot(this->units_, units, this->costs_.data()) -
                    group.load(potentials_in(state).self_coupling) *
                        group.dot(this->units_, units, units));
    });
  }

 private:
  /// Fresh normal numbers would cost ten times the rest of a step. So a run draws a table of them
  /// once, and each step reads it from one of this many places.
  static constexpr std::uint32_t noise_windows = 2048;

  struct Potentials {
    T* of_cities;
    T* of_positions;
    T* temperature;
    T* self_coupling;
  };

  [[nodiscard]] Potentials potentials_in(const State<T>& state) const {
    const std::size_t row = this->walk_.size();
    return {state.optimizer, state.optimizer + row, state.optimizer + 2 * row,
            state.optimizer + 2 * row + this->width_};
  }

  void cool(const LaneGroup<T>& group, const Potentials& potentials) const {
    const V temperature = group.load(potentials.temperature);
    const V cooler = temperature * group.load(cooling_.data());
    const auto is_last = cooler < group.load(final_temperature_.data());
    group.store(select(is_last, temperature, cooler), potentials.temperature);
    group.store(group.load(potentials.self_coupling) + select(is_last, 0.02, 0),
                potentials.self_coupling);
  }

  TRELLIS_KERNEL void find_kernel(const T* units, const Potentials& potentials, const T* noise) {
    const UnitWalk<T> walk = this->walk_;
    const T* costs = this->costs_.data();
    T* kernel = kernel_.data();
    walk([&](std::size_t at) {
      const V coldness = 1 / walk.shared(potentials.temperature, 0, at);
      const V self_coupling = walk.shared(potentials.self_coupling, 0, at);
      const V of_city = V::load(potentials.of_cities + at);
      for (std::size_t position = 0, row = 0, end = this->cities_; position < end;
           ++position, row += walk.size()) {
        const V field =
            fma(self_coupling, V::load(units + row + at), of_city) +
            (walk.shared(potentials.of_positions, position, at) - V::load(costs + row + at));
        walk.store(fma(field, coldness, V::load(noise + row + at)), kernel + row, at);
      }
    });
    // The limits keep every sum of K, and its inverse, within a float.
    using Wide = Vec<T, 2>;
    for (std::size_t at = 0, end = this->costs_.size(); at < end; at += Wide::size) {
      exp(at_most(at_least(Wide::load(kernel + at), -40), 30)).store(kernel + at);
    }
  }

  void balance() {
    const MatrixView<T> turned = this->turn(kernel_.data());
    const auto normalise = [&](MatrixView<T> matrix, const T* others, T* factors) {
      this->add_rows(matrix, others, factors);
      this->walk_([=](std::size_t at) { (1 / V::load(factors + at)).store(factors + at); });
    };
    std::ranges::fill(a_, 1);
    for (std::size_t sweep = 0; sweep < sweeps_; ++sweep) {
      normalise(turned, a_.data(), b_.data());
      normalise({kernel_.data(), this->cities_}, b_.data(), a_.data());
    }
  }

  TRELLIS_KERNEL void move(T* units, const Potentials& potentials) const {
    const UnitWalk<T> walk = this->walk_;
    const T* kernel = kernel_.data();
    const T* b = b_.data();
    walk([&](std::size_t at) {
      const V a = V::load(&a_[at]);
      const V rate = walk.shared(rate_.data(), 0, at);
      for (std::size_t position = 0, row = 0, end = this->cities_; position < end;
           ++position, row += walk.size()) {
        const V unit = V::load(units + row + at);
        const V goal = walk.shared(b, position, at) * V::load(kernel + row + at) * a;
        walk.store(fma(rate, goal - unit, unit), units + row, at);
      }
      const V temperature = walk.shared(potentials.temperature, 0, at);
      const V kept = temperature * walk.shared(damping_.data(), 0, at);
      walk.store(fma(kept, log(a), V::load(potentials.of_cities + at)), potentials.of_cities, at);
      walk.store(fma(temperature, log(V::load(b + at)), V::load(potentials.of_positions + at)),
                 potentials.of_positions, at);
    });
  }

  std::size_t sweeps_;
  Buffer<T> cooling_;
  Buffer<T> final_temperature_;
  Buffer<T> rate_;
  Buffer<T> damping_;
  Buffer<T> noise_;
  Buffer<T> kernel_;
  Buffer<T> a_;
  Buffer<T> b_;
};
TRELLIS_SOLVER(Softassign, "softassign")
