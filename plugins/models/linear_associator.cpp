// The linear associator (Anderson 1972; Kohonen 1972): y = g(W x).
//
// Its crosstalk is the recall W X that does not lie along the targets Y, relative to the part that
// does: ‖W X - k Y‖ / ‖k Y‖ for the best k. So it does not depend on the scale of W.
#include <trellis/dense.hpp>
#include <trellis/interface/activation.hpp>
#include <trellis/row_jacobians.hpp>

#include "../shared/memories.hpp"

using namespace trellis;

template <class T>
class LinearAssociator final : public RowJacobians<T>, public LinearOutput<T> {
 public:
  using V = Vec<T>;

  static constexpr auto help = "A matrix that maps input patterns to target patterns";
  static inline const Parameters parameters{PluginName{
      "activation", Kind::activation, "identity", "The activation of the outputs, such as `sign`"}};

  static ModelPlan plan(const Problem& problem) {
    ModelPlan plan = supervised_plan(problem);
    plan.layers = {layer_of(problem)};
    plan.weights = plan.layers[0].end();
    plan.metrics.push_back({"crosstalk"});
    const auto& activation = problem.chosen<ActivationPlugin>("activation");
    activation.check(problem.settings.under("activation"));
    RowJacobians<T>::add_offers(problem, plan,
                                activation.has_gradient ? "" : "its activation has no gradient");
    plan.offers.push_back({std::string(LinearOutput<T>::offer_name)});
    plan.offers.push_back({std::string(associative_memory)});
    plan.pass_cost = problem.train_rows() * (20 + plan.weights / 8.0);
    constexpr std::size_t most_weights_in_lanes = 400;
    plan.lanes = plan.weights <= most_weights_in_lanes ? 8 : 1;
    plan.least_fill = 0.5;
    return plan;
  }

  explicit LinearAssociator(const Pack<T>& pack)
      : RowJacobians<T>(pack, block_of(pack), layer_of(pack).end()),
        dense_(layer_of(pack), pack),
        activation_(
            pack.template chosen<ActivationPlugin>("activation").create(pack.under("activation"))),
        values_(this->block_ * this->outputs_ * pack.width()),
        slopes_(values_.size()) {}

  void start(const State<T>& /*state*/) override {}

  void measure(const State<T>& state, double* metrics) override {
    measure_crosstalk(state.weights, this->measure_splits(state, metrics));
  }

  LinearSystem linear_system(const T* /*weights*/) override {
    const Buffer<T>& inputs = pairs().inputs;
    return {.columns = dense_.layer().inputs, .design{inputs.begin(), inputs.end()}};
  }

  std::vector<Figure> figures(const T* weights, std::span<const Output> /*outputs*/) override {
    const Samples<T>& stored = pairs();
    const std::vector<double> inputs(stored.inputs.begin(), stored.inputs.end());
    const auto sheet = [&](const char* name, std::vector<double> values) {
      return Raster{name, Raster::Palette::heat, this->outputs_, std::move(values)};
    };
    Raster targets = sheet("targets", {stored.targets.begin(), stored.targets.end()});
    Raster recalled = sheet("recalled", this->predict(weights, inputs));
    Raster errors = sheet("size of the error", recalled.values);
    std::ranges::transform(errors.values, targets.values, errors.values.begin(),
                           [](double got, double wanted) { return std::abs(got - wanted); });
    return {{.title = "A row for each pair, a column for each output",
             .rasters = {targets, recalled, errors},
             .columns = 3}};
  }

  void* offer(std::string_view name) override {
    return as_offer<Losses<T>, Gradients<T>, Jacobians<T>, LinearOutput<T>>(this, name);
  }

 private:
  /// As many samples as stay in the first cache.
  static std::size_t block_of(const Pack<T>& pack) {
    const std::size_t numbers = (pack.schema->inputs + 4 * pack.schema->outputs) * pack.width();
    return 48 * std::clamp<std::size_t>((32 << 10) / (48 * numbers * sizeof(T)), 1, 10);
  }

  static Layer layer_of(const Problem& problem) {
    return {.inputs = problem.schema->inputs, .outputs = problem.schema->outputs};
  }

  [[nodiscard]] const Samples<T>& pairs() const {
    return (*this->pack_.lanes[0].data)[Split::train];
  }

  void measure_crosstalk(const T* weights, double* crosstalk) {
    const std::size_t count = pairs().targets.size();
    const std::size_t row = this->outputs_ * this->width_;
    T* recalled = recalled_.reserve(count * this->width_);
    T* targets = targets_.reserve(count * this->width_);
    this->for_each_block(Split::train, {.count = pairs().rows},
                         [&](const Block<T>& some, std::size_t first, std::size_t rows) {
                           dense_.forward(weights, some.inputs, rows, recalled + first * row);
                           std::copy_n(some.targets, rows * row, targets + first * row);
                         });
    std::array<T, most_lanes> ratios{};
    for_each_group<T>(this->width_, [&](const LaneGroup<T>& group) {
      const V signal = group.dot(count, targets, targets);
      const V gain = group.dot(count, recalled, targets) / signal;
      const V rest = group.sum(
          count, [&](const V& got, const V& wanted) { return square(got - gain * wanted); },
          recalled, targets);
      group.store(sqrt(rest / signal) / abs(gain), ratios.data());
    });
    std::copy_n(ratios.begin(), this->width_, crosstalk);
  }

  T* forward(const T* weights, const T* inputs, std::size_t samples, bool for_backward) override {
    dense_.forward(weights, inputs, samples, values_.data());
    activation_->apply(values_.data(), for_backward ? slopes_.data() : nullptr,
                       samples * this->outputs_);
    return values_.data();
  }

  void backward(const T* /*weights*/, const T* inputs, T* deltas, std::size_t samples, bool adds,
                T* gradient) override {
    LaneGroup<T>(1, 0).for_each(
        samples * this->outputs_ * this->width_, [](V& delta, const V& slope) { delta *= slope; },
        deltas, std::as_const(slopes_).data());
    dense_.gradient(inputs, deltas, samples, adds, gradient);
  }

  Dense<T> dense_;
  std::unique_ptr<Activation<T>> activation_;
  Buffer<T> values_;
  Buffer<T> slopes_;
  Buffer<T> recalled_;
  Buffer<T> targets_;
};
TRELLIS_MODEL(LinearAssociator, "linear_associator")
