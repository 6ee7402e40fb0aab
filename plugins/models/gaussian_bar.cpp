// Gaussian bars (Hartman and Keeler 1991): a unit adds its inputs' Gaussians instead of multiplying
// them, so it can ignore an input.
//   g(x) = Σ_p Σ_n W_pn exp(-(x_n - c_pn)² / 2σ_pn²)
// Each output has units of its own. The weights are W, c and σ, each as [output][unit][input].
//
// A bar switches off when its weight goes to 0, its centre leaves the data or its width shrinks to
// 0. All three leave its response near 0 on the training rows, which is what pruning tests.
#include <trellis/row_jacobians.hpp>

#include "../shared/unit_walk.hpp"

using namespace trellis;

template <class T>
class GaussianBar final : public RowJacobians<T> {
 public:
  using V = Vec<T>;

  static constexpr auto help = "Sums of one-dimensional Gaussians, pruned as they switch off";
  static inline const Parameters parameters{
      Integer{
          "units", 4, "Units per output; each unit has one bar per input", {.low = 1, .high = 1e6}},
      Real{"prune", 0.01,
           "Remove a bar whose root mean square on the training rows is below this fraction of its "
           "target's standard deviation",
           non_negative},
      Integer{"prune_every", 100, "Epochs between prunings", at_least_one},
      PluginName{"init", Kind::initialiser, "fan_in", "The initialiser of the bars' weights W"}};

  static ModelPlan plan(const Problem& problem) {
    ModelPlan plan = supervised_plan(problem);
    const std::size_t bars = layer_of(problem).end();
    plan.layers = {layer_of(problem), layer_of(problem, bars), layer_of(problem, 2 * bars)};
    plan.weights = 3 * bars;
    plan.state = bars;
    plan.scratch = (block + 4) * bars;
    check_initialiser(problem, bars);
    plan.metrics.push_back({"live_bars"});
    RowJacobians<T>::add_offers(problem, plan);
    plan.pass_cost = problem.train_rows() * (10 + 2.5 * bars);
    constexpr std::size_t most_bars_in_lanes = 500;
    plan.lanes = bars <= most_bars_in_lanes ? 4 : 1;
    plan.least_fill = 0.6;
    return plan;
  }

  explicit GaussianBar(const Pack<T>& pack)
      : RowJacobians<T>(pack, block, 3 * layer_of(pack).end()),
        layer_(layer_of(pack)),
        units_(pack.settings.count("units")),
        prune_every_(pack.settings.integer("prune_every")),
        bars_(layer_.end() * pack.width()),
        walk_(layer_.outputs, pack.width()),
        pruned_(bars_),
        spreads_(bars_),
        bells_(block * bars_),
        unit_values_(block * walk_.size()),
        values_(block * this->outputs_ * pack.width()) {}

  /// An input's bars start in equal parts of its range, at random within each, and a part wide.
  void start(const State<T>& state) override {
    const std::size_t width = this->width_;
    this->initialise({&layer_, 1}, layer_.end(), state.weights);
    for (std::size_t lane = 0; lane < width; ++lane) {
      Random random(this->pack_.lanes[lane].seed, Stream::model);
      const Buffer<T>& inputs = rows_of(lane).inputs;
      for (std::size_t input = 0; input < layer_.inputs; ++input) {
        T low = inputs[input];
        T high = low;
        for (std::size_t at = input; at < inputs.size(); at += layer_.inputs) {
          low = std::min(low, inputs[at]);
          high = std::max(high, inputs[at]);
        }
        const double part = high > low ? static_cast<double>(high - low) / units_ : 1;
        for (std::size_t unit = 0; unit < layer_.outputs; ++unit) {
          T* bar = state.weights + (input * layer_.outputs + unit) * width + lane;
          bar[bars_] = static_cast<T>(low + (unit % units_ + random.uniform()) * part);
          bar[2 * bars_] = static_cast<T>(part);
        }
      }
    }
  }

  /// `State::model` marks the pruned bars. They are held at W = 0, c = 0 and σ = 1.
  void settle(const State<T>& state, std::int64_t done) override {
    if (done > 0 && done % prune_every_ == 0) {
      mark_silent_bars(state);
    }
    for (std::size_t at = 0; at < bars_; ++at) {
      pruned_[at] = state.model[at];
      if (pruned_[at] != 0) {
        state.weights[at] = state.weights[bars_ + at] = 0;
        state.weights[2 * bars_ + at] = 1;
      }
    }
  }

  void measure(const State<T>& state, double* metrics) override {
    double* live = this->measure_splits(state, metrics);
    std::fill_n(live, this->width_, 0);
    for (std::size_t at = 0; at < bars_; ++at) {
      live[at & (this->width_ - 1)] += state.weights[at] != 0 ? 1 : 0;
    }
  }

  std::vector<Output> outputs(const State<T>& state, std::size_t lane) override {
    std::vector<double> live(layer_.inputs);
    for (std::size_t at = lane; at < bars_; at += this->width_) {
      live[at / walk_.size()] += state.weights[at] != 0 ? 1 : 0;
    }
    return {{"live_bars", live}};
  }

  void* offer(std::string_view name) override {
    return as_offer<Losses<T>, Gradients<T>, Jacobians<T>>(this, name);
  }

 private:
  static constexpr std::size_t block = 16;

  static Layer layer_of(const Problem& problem, std::size_t offset = 0) {
    return {offset, problem.schema->inputs,
            problem.settings.count("units") * problem.schema->outputs};
  }

  [[nodiscard]] const Samples<T>& rows_of(std::size_t lane) const {
    return (*this->pack_.lanes[lane].data)[Split::train];
  }

  /// The sum of squares of a target about its mean.
  [[nodiscard]] double variation(std::size_t lane, std::size_t output) const {
    const Samples<T>& rows = rows_of(lane);
    double mean = 0;
    double squares = 0;
    for (std::size_t row = 0; row < rows.rows; ++row) {
      const double step = rows.targets[row * this->outputs_ + output] - mean;
      mean += step / (row + 1);
      squares += step * step * row / (row + 1);
    }
    return squares;
  }

  void mark_silent_bars(const State<T>& state) {
    const std::size_t width = this->width_;
    std::vector<double> squares(bars_);
    const Batch rows{.count = this->pack_.train_rows()};
    this->for_each_block(Split::train, rows, [&](Block<T> some, std::size_t, std::size_t count) {
      forward(state.weights, some.inputs, count, true);
      for (const T* bells = bells_.data(); count > 0; --count, bells += bars_) {
        for (std::size_t at = 0; at < bars_; ++at) {
          const double response = state.weights[at] * bells[at];
          squares[at] += response * response;
        }
      }
    });
    const auto shares = this->pack_.template per_lane<double>("prune");
    std::vector<double> least(this->outputs_);
    for (std::size_t lane = 0; lane < width; ++lane) {
      for (std::size_t output = 0; output < least.size(); ++output) {
        least[output] = shares[lane] * shares[lane] * variation(lane, output);
      }
      for (std::size_t bar = 0; bar < layer_.end(); ++bar) {
        if (squares[bar * width + lane] < least[bar % layer_.outputs / units_]) {
          state.model[bar * width + lane] = 1;
        }
      }
    }
  }

  TRELLIS_KERNEL T* forward(const T* weights, const T* inputs, std::size_t samples, bool) override {
    const UnitWalk<T> walk = walk_;
    const std::size_t width = this->width_;
    const std::size_t columns = layer_.inputs;
    const T* centres = weights + bars_;
    T* spreads = spreads_.data();
    for (std::size_t at = 0; at < bars_; at += V::size) {
      (-0.5 / square(V::load(centres + bars_ + at))).store(spreads + at);
    }
    T* bells = bells_.data();
    for (std::size_t sample = 0; sample < samples; ++sample) {
      for (std::size_t input = 0; input < columns; ++input, bells += walk.size()) {
        walk([&](std::size_t at) {
          const std::size_t bar = input * walk.size() + at;
          const V away = walk.shared(inputs, sample * columns + input, at) - V::load(centres + bar);
          (square(away) * V::load(spreads + bar)).store(bells + at);
        });
      }
    }
    for (T* next = bells_.data(); next < bells; next += V::size) {
      exp(V::load(next)).store(next);
    }
    T* units = unit_values_.data();
    for (std::size_t sample = 0; sample < samples; ++sample) {
      bells = &bells_[sample * bars_];
      walk([&](std::size_t at) {
        V sum = 0;
        for (std::size_t bar = at, input = 0; input < columns; ++input, bar += walk.size()) {
          sum = fma(V::load(weights + bar), V::load(bells + bar), sum);
        }
        sum.store(units + sample * walk.size() + at);
      });
    }
    for (std::size_t output = 0; output < samples * this->outputs_; ++output) {
      for_each_group<T>(width, [&](const LaneGroup<T>& group) {
        const T* of_output = units + output * units_ * width;
        group.store(group.sum(units_, of_output), &values_[output * width]);
      });
    }
    return values_.data();
  }

  TRELLIS_KERNEL void backward(const T* weights, const T* inputs, T* deltas, std::size_t samples,
                               bool adds, T* gradient) override {
    const UnitWalk<T> walk = walk_;
    const UnitWalk<T> of_output(units_, this->width_);
    T* unit_deltas = unit_values_.data();
    for (std::size_t output = 0; output < samples * this->outputs_; ++output) {
      of_output([&](std::size_t at) {
        of_output.shared(deltas, output, at).store(unit_deltas + output * of_output.size() + at);
      });
    }
    for (std::size_t input = 0; input < layer_.inputs; ++input) {
      const std::size_t row = input * walk.size();
      walk([&](std::size_t at) {
        const std::size_t bar = row + at;
        const V centre = V::load(weights + bars_ + bar);
        const V narrowness = 1 / V::load(weights + 2 * bars_ + bar);
        const V steepness = V::load(weights + bar) * narrowness;
        const auto so_far = [&](std::size_t part) {
          return adds ? V::load(gradient + part * bars_ + bar) : V(0);
        };
        std::array sums{so_far(0), so_far(1), so_far(2)};
        for (std::size_t sample = 0; sample < samples; ++sample) {
          const V z =
              (walk.shared(inputs, sample * layer_.inputs + input, at) - centre) * narrowness;
          const V by_weight = V::load(unit_deltas + sample * walk.size() + at) *
                              V::load(&bells_[sample * bars_ + bar]);
          const V by_centre = by_weight * steepness * z;
          sums = {sums[0] + by_weight, sums[1] + by_centre, fma(by_centre, z, sums[2])};
        }
        TRELLIS_UNROLL
        for (std::size_t part = 0; part < sums.size(); ++part) {
          walk.store(select(V::load(&pruned_[bar]) == 0, sums[part], 0),
                     gradient + part * bars_ + row, at);
        }
      });
    }
  }

  Layer layer_;
  std::size_t units_;
  std::int64_t prune_every_;
  /// The numbers in each of W, c and σ, for all lanes.
  std::size_t bars_;
  UnitWalk<T> walk_;
  Buffer<T> pruned_;
  Buffer<T> spreads_;
  /// The Gaussians of a block, [sample][input][unit][lane].
  Buffer<T> bells_;
  Buffer<T> unit_values_;
  Buffer<T> values_;
};
TRELLIS_MODEL(GaussianBar, "gaussian_bar")
