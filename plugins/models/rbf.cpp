// A radial basis function network (Broomhead and Lowe 1988; Moody and Darken 1989):
//   g(x) = Σ w_p φ(‖x - c_p‖; σ_p) + tail(x)
// Its weights are [output][unit, then input if the tail is linear] and the constants. With
// `learn = all` the centres, [unit][input], and the widths follow.
#include <trellis/dense.hpp>
#include <trellis/row_jacobians.hpp>

#include "rbf_centres.hpp"
#include "rbf_units.hpp"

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
  static constexpr auto help = "A radial basis function network";
  static inline const Parameters parameters = combine(
      {Choice{"basis", rbf::Basis::names, "A unit's response to the distance from its centre"},
       Flag{"normalize", false, "Divide each unit by the sum of all"},
       Choice{"tail", {"constant", "none", "linear"}, "The polynomial that is added to the units"},
       Choice{"learn",
              {"weights", "all"},
              "Train only the output weights, or the centres and widths too"},
       PluginName{"init", Kind::initialiser, "zeros", "The initialiser of the output weights"}},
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
    check_initialiser(problem, shape.output.end());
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
      const T* row = units_.forward(centres_in(weights), block.inputs, count);
      for (; count > 0; --count, row += layer.inputs) {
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
        units_(pack, shape.units, shape.output.inputs, this->block_),
        dense_(shape.output, pack),
        fixed_(shape.learns_all ? 0 : shape.hidden().end() * pack.width()),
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
    dense_.forward(weights, units_.forward(centres_in(weights), inputs, samples), samples,
                   values_.data());
    return values_.data();
  }

  void backward(const T* weights, const T* inputs, T* deltas, std::size_t samples, bool adds,
                T* gradient) override {
    dense_.gradient(units_.features(), deltas, samples, adds, gradient);
    if (shape_.learns_all) {
      T* pulls = pulls_.reserve(this->block_ * shape_.output.inputs * this->width_);
      dense_.backward(weights, deltas, nullptr, samples, pulls);
      units_.backward(centres_in(weights), inputs, pulls, samples, adds,
                      gradient + shape_.output.end() * this->width_);
    }
  }

  RbfShape shape_;
  rbf::Units<T> units_;
  Dense<T> dense_;
  /// The centres and widths, unless they are learned: so no optimizer can decay them.
  Buffer<T> fixed_;
  Buffer<T> pulls_;
  Buffer<T> values_;
};
TRELLIS_MODEL(Rbf, "rbf")
