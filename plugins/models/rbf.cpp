// A radial basis function network (Broomhead and Lowe 1988; Moody and Darken 1989):
//   g(x) = Σ w_p φ(‖x - c_p‖; σ_p) + tail(x)
// Its weights are [output][unit, then input if the tail is linear] and the constants. With
// `learn = all` the centres, [unit][input], and the widths follow.
#include <trellis/dense.hpp>
#include <trellis/initialiser.hpp>
#include <trellis/unit_walk.hpp>

#include "rbf_bases.hpp"
#include "rbf_centres.hpp"
#include "row_jacobians.hpp"

using namespace trellis;

struct RbfShape {
  explicit RbfShape(const Problem& problem)
      : inputs(problem.schema->inputs),
        units(rbf::count_units(problem)),
        learns_all(problem.settings.is("learn", "all")),
        output{0, units + (problem.settings.is("tail", "linear") ? inputs : 0),
               problem.schema->outputs, !problem.settings.is("tail", "none")} {}

  /// The centres lie like a layer's matrix, and the widths like its bias.
  [[nodiscard]] Layer hidden(std::size_t offset = 0) const { return {offset, inputs, units, true}; }
  [[nodiscard]] std::size_t weights() const {
    return output.end() + (learns_all ? hidden().end() : 0);
  }
  [[nodiscard]] std::size_t block(std::size_t width) const {
    return std::clamp<std::size_t>(1200 / (output.inputs * width) / 8 * 8, 8, 64);
  }

  std::size_t inputs;
  std::size_t units;
  bool learns_all;
  Layer output;
};

template <class T>
class Rbf final : public RowJacobians<T>, public LinearOutput<T> {
 public:
  using V = Vec<T>;

  static constexpr auto help = "A radial basis function network";
  static inline const Parameters parameters = combine(
      {Choice{"basis", rbf::Basis::names, "A unit's response to the distance from its centre"},
       Flag{"normalize", false, "Divide each unit by the sum of all"},
       Choice{"tail", {"constant", "none", "linear"}, "The polynomial that is added to the units"},
       Choice{"learn", {"weights", "all"}, "Whether a gradient moves centres and widths too"},
       PluginName{"init", Kind::initialiser, "zeros", "How the output weights start"}},
      rbf::placement_parameters());

  static ModelPlan plan(const Problem& problem) {
    ModelPlan plan = supervised_plan(problem);
    const RbfShape shape(problem);
    plan.weights = shape.weights();
    plan.layers = {shape.output};
    if (shape.learns_all) {
      plan.layers.push_back(shape.hidden(shape.output.end()));
    }
    plan.scratch = 4 * shape.block(1) * shape.output.inputs + 3 * shape.hidden().end();
    if (problem.stored_weights == 0) {
      problem.chosen<InitialiserPlugin>("init").check(problem.settings.under("init"),
                                                      shape.output.end());
    }
    RowJacobians<T>::add_offers(problem, plan);
    plan.offers.push_back(
        {std::string(LinearOutput<T>::offer_name), obstacle_to_least_squares(problem)});
    plan.pass_cost = problem.train_rows() * (10 + shape.units * (2 + shape.inputs / 4.0));
    constexpr std::size_t most_weights_in_lanes = 400;
    plan.lanes = shape.output.end() + shape.hidden().end() <= most_weights_in_lanes ? 8 : 1;
    plan.least_fill = 0.6;
    return plan;
  }

  explicit Rbf(const Pack<T>& pack) : Rbf(pack, RbfShape(pack)) {}

  void start(const State<T>& state) override {
    this->initialise({&shape_.output, 1}, shape_.output.end(), state.weights);
    if (shape_.learns_all) {
      place_units(state.weights + shape_.output.end() * this->width_);
    }
  }

  std::vector<Output> outputs(const State<T>& state, std::size_t lane) override {
    std::vector<Output> arrays{{"centers"}, {"widths"}};
    const Layer layer = shape_.hidden();
    for_each_stored_weight({&layer, 1}, layer.end(), [&](std::size_t stored, std::size_t packed) {
      arrays[stored < layer.bias_offset() ? 0 : 1].values.push_back(
          centres_in(state.weights)[packed * this->width_ + lane]);
    });
    return arrays;
  }

  LinearSystem linear_system(const T* weights) override {
    const Layer& layer = shape_.output;
    const std::size_t constants = layer.has_bias ? 1 : 0;
    LinearSystem system{.columns = layer.inputs + constants};
    system.free_columns = system.columns - shape_.units;
    std::vector<double>& design = system.design;
    const Batch rows{.count = this->pack_.train_rows()};
    design.reserve((rows.count + system.free_columns) * system.columns);
    this->for_each_block(Split::train, rows, [&](Block<T> block, std::size_t, std::size_t count) {
      find_features(weights, block.inputs, count);
      for (const T* row = features_.data(); count > 0; --count, row += layer.inputs) {
        design.insert(design.end(), row, row + layer.inputs);
        design.insert(design.end(), constants, 1.0);
      }
    });
    if (this->pack_.settings.is("centers", "all")) {
      // The units' weights must be orthogonal to each term of the tail.
      for (std::size_t term = shape_.units; term < system.columns; ++term) {
        for (std::size_t unit = 0; unit < system.columns; ++unit) {
          design.push_back(unit < shape_.units ? design[unit * system.columns + term] : 0);
        }
      }
    }
    return system;
  }

  void* offer(std::string_view name) override {
    return as_offer<Losses<T>, Gradients<T>, Jacobians<T>, LinearOutput<T>>(this, name);
  }

 private:
  Rbf(const Pack<T>& pack, const RbfShape& shape)
      : RowJacobians<T>(pack, shape.block(pack.width()), shape.weights()),
        shape_(shape),
        basis_(pack.settings.text("basis")),
        normalizes_(pack.settings.flag("normalize")),
        walk_(shape.units, pack.width()),
        dense_(shape.output, pack),
        fixed_(shape.learns_all ? 0 : shape.hidden().end() * pack.width()),
        spreads_(walk_.size()),
        peaks_(pack.width()),
        sums_(this->block_ * pack.width()),
        squares_(this->block_ * walk_.size()),
        features_(this->block_ * shape.output.inputs * pack.width()),
        values_(this->block_ * shape.output.outputs * pack.width()) {
    if (!shape.learns_all) {
      place_units(fixed_.data());
    }
  }

  void place_units(T* hidden) const {
    const Pack<T>& pack = this->pack_;
    const Layer layer = shape_.hidden();
    const auto put = [&](std::size_t lane, const auto& centres, const auto& widths) {
      for_each_stored_weight({&layer, 1}, layer.end(), [&](std::size_t stored, std::size_t packed) {
        hidden[packed * pack.width() + lane] = static_cast<T>(
            stored < centres.size() ? centres[stored] : widths.at(stored - centres.size()));
      });
    };
    if (pack.stored_weights > 0) {
      return put(0, rbf::stored_output(pack, "centers"), rbf::stored_output(pack, "widths"));
    }
    for (std::size_t lane = 0; lane < pack.width(); ++lane) {
      rbf::Placement placement(pack, lane, shape_.units);
      put(lane, placement.centres(), placement.widths());
    }
  }

  /// [input][unit][lane], and then the widths.
  const T* centres_in(const T* weights) const {
    return shape_.learns_all ? weights + shape_.output.end() * this->width_ : fixed_.data();
  }

  T* forward(const T* weights, const T* inputs, std::size_t samples, bool for_backward) override {
    // Runs usually start at zero, and measuring that would be a large part of a one-step solve.
    if (!for_backward && std::all_of(weights, weights + shape_.output.end() * this->width_,
                                     [](T weight) { return weight == 0; })) {
      std::ranges::fill(values_, 0);
      return values_.data();
    }
    find_features(weights, inputs, samples);
    dense_.forward(weights, features_.data(), samples, values_.data());
    return values_.data();
  }

  TRELLIS_KERNEL void find_features(const T* weights, const T* inputs, std::size_t samples) {
    const UnitWalk<T> walk = walk_;
    const std::size_t width = this->width_;
    const std::size_t columns = shape_.inputs;
    const std::size_t stride = shape_.output.inputs * width;
    const T* centres = centres_in(weights);
    for (std::size_t sample = 0; sample < samples; ++sample) {
      const T* point = inputs + sample * columns * width;
      T* squares = &squares_[sample * walk.size()];
      walk([&](std::size_t at) {
        V sum = 0;
        for (std::size_t input = 0; input < columns; ++input) {
          const V away =
              V::load(centres + input * walk.size() + at) - walk.shared(point, input, at);
          sum = fma(away, away, sum);
        }
        sum.store(squares + at);
      });
    }
    basis_([&]<class Basis>(Basis) {
      T* spreads = spreads_.data();
      walk([&](std::size_t at) {
        Basis::spread(V::load(centres + columns * walk.size() + at)).store(spreads + at);
      });
      for (std::size_t sample = 0; sample < samples; ++sample) {
        const T* squares = &squares_[sample * walk.size()];
        T* features = &features_[sample * stride];
        if (std::is_same_v<Basis, rbf::Gaussian> && normalizes_) {
          find_peaks(squares);
        }
        walk([&, peaks = peaks_.data()](std::size_t at) {
          Basis::value(V::load(squares + at), V::load(spreads + at), walk.shared(peaks, 0, at))
              .store(features + at);
        });
      }
    });
    for (std::size_t sample = 0; sample < samples; ++sample) {
      T* features = &features_[sample * stride];
      if (normalizes_) {
        normalize(features, &sums_[sample * width]);
      }
      std::copy_n(inputs + sample * columns * width, stride - walk.size(), features + walk.size());
    }
  }

  /// The largest exponents: without them, Gaussians far from every centre would give 0 / 0.
  void find_peaks(const T* squares) {
    std::ranges::fill(peaks_, -elementary::infinity);
    for (std::size_t at = 0; at < walk_.size(); ++at) {
      T& peak = peaks_[at & (this->width_ - 1)];
      peak = std::max(peak, squares[at] * spreads_[at]);
    }
  }

  void normalize(T* features, T* sums) const {
    for_each_group<T>(this->width_, [&](const LaneGroup<T>& group) {
      const V sum = group.sum(shape_.units, static_cast<const T*>(features));
      group.store(sum, sums);
      group.for_each(
          shape_.units, [share = 1 / sum](V& feature) { feature *= share; }, features);
    });
  }

  void backward(const T* weights, const T* inputs, T* deltas, std::size_t samples, bool adds,
                T* gradient) override {
    dense_.gradient(features_.data(), deltas, samples, adds, gradient);
    if (shape_.learns_all) {
      dense_.backward(weights, deltas, nullptr, samples, pulls_.reserve(features_.size()));
      basis_([&](auto basis) {
        this->find_pulls(basis, samples);
        this->sum_pulls(basis, centres_in(weights), inputs, samples, adds,
                        gradient + shape_.output.end() * this->width_);
      });
    }
  }

  /// Turns the loss's derivatives by the features into those by the squared distances.
  template <class Basis>
  TRELLIS_KERNEL void find_pulls(Basis /*basis*/, std::size_t samples) {
    const std::size_t width = this->width_;
    for (std::size_t sample = 0; sample < samples; ++sample) {
      const T* features = &features_[sample * shape_.output.inputs * width];
      T* pulls = &pulls_[sample * shape_.output.inputs * width];
      for_each_group<T>(width, [&](const LaneGroup<T>& group) {
        const V sum = normalizes_ ? group.load(&sums_[sample * width]) : V(1);
        const V share = normalizes_ ? 1 / sum : sum;
        const V mean = normalizes_ ? group.dot(shape_.units, pulls, features) : V(0);
        const auto chain = [&](V& pull, const V& feature, const V& s, const V& spread) {
          pull = (pull - mean) * share * Basis::slope(s, spread, feature * sum);
        };
        group.for_each(shape_.units, chain, pulls, features,
                       &std::as_const(squares_)[sample * walk_.size()],
                       std::as_const(spreads_).data());
      });
    }
  }

  template <class Basis>
  TRELLIS_KERNEL void sum_pulls(Basis /*basis*/, const T* centres, const T* inputs,
                                std::size_t samples, bool adds, T* gradient) const {
    const UnitWalk<T> walk = walk_;
    const std::size_t columns = shape_.inputs;
    const std::size_t stride = shape_.output.inputs * this->width_;
    // Row `columns` holds the widths.
    for (std::size_t row = 0; row <= columns; ++row, centres += walk.size()) {
      T* sums = gradient + row * walk.size();
      walk([&](std::size_t at) {
        const V own = V::load(centres + at);
        V sum = adds ? V::load(sums + at) : V(0);
        for (std::size_t sample = 0; sample < samples; ++sample) {
          const V factor =
              row < columns
                  ? 2 * (own - walk.shared(inputs, sample * columns + row, at))
                  : Basis::width_ratio(V::load(&squares_[sample * walk.size() + at]), own);
          sum = fma(V::load(&pulls_[sample * stride + at]), factor, sum);
        }
        walk.store(sum, sums, at);
      });
    }
  }

  RbfShape shape_;
  rbf::Basis basis_;
  bool normalizes_;
  UnitWalk<T> walk_;
  Dense<T> dense_;
  /// The centres and widths, unless they are learned: so no optimizer can decay them.
  Buffer<T> fixed_;
  Buffer<T> spreads_;
  Buffer<T> peaks_;
  Buffer<T> sums_;
  Buffer<T> squares_;
  Buffer<T> features_;
  Buffer<T> pulls_;
  Buffer<T> values_;
};
TRELLIS_MODEL(Rbf, "rbf")
